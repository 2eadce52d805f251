#include "mpictl/mpiexec/rankfile.hpp"

#include <map>

#include "mpictl/mpiexec/policies.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/config/text_file.hpp"
#include "mpid/placement/nodes.hpp"

namespace mpid {
namespace {

using protocol::NamedCpus;

Result<void> add_groups(std::string_view text, NamedCpus& cpus) {
  const std::size_t colon = text.find(':');
  const std::string_view cores = text.substr(colon + 1);
  NamedCpus::Group group;
  if (cores != "*") {
    const Result<std::vector<std::uint32_t>> numbers = parse_ranges(cores, max_cpu_number);
    if (!numbers) return numbers.error();
    group.mutable_numbers()->Add(numbers->begin(), numbers->end());
  }
  if (cpus.numbering() != NamedCpus::LOGICAL && (colon != std::string_view::npos || cores == "*"))
    return Error{"a physical rankfile has only numbers of CPUs"};
  if (colon == std::string_view::npos) {
    *cpus.add_groups() = group;
    return {};
  }
  const Result<std::vector<std::uint32_t>> packages = parse_ranges(text.substr(0, colon), max_cpu_number);
  if (!packages) return packages.error();
  for (const std::uint32_t package : *packages) (*cpus.add_groups() = group).set_package(package);
  return {};
}

Result<void> read_line(std::string_view line, bool is_physical, std::map<std::uint64_t, RankPlace>& places) {
  const std::string lower = lowercase(line);
  const std::vector<std::string_view> words = split(lower, " \t=");
  if (words.empty()) return {};
  if (words[0] != "rank" || words.size() < 3 || words.size() == 4 ||
      (words.size() > 4 && !is_one_of(words[3], {"slot", "slots"})))
    return Error{"write it as in 'rank 0=n1 slot=1:0-2'"};
  const Result<std::uint64_t> rank = parse_number(words[1], 0, max_job_ranks - 1);
  if (!rank) return rank.error();
  RankPlace place{std::string{words[2]}};
  place.cpus.set_numbering(is_physical && words.size() > 3 ? NamedCpus::KERNEL_TO_CORES : NamedCpus::LOGICAL);
  std::string slots = words.size() == 3 ? "*" : "";
  for (std::size_t word = 4; word < words.size(); ++word) slots += words[word];
  for (const std::string_view group : split(slots, ";")) {
    if (Result<void> added = add_groups(group, place.cpus); !added) return added;
  }
  if (!places.emplace(*rank, std::move(place)).second) return make_error("rank {} has a line already", *rank);
  return {};
}

}  // namespace

Result<std::vector<RankPlace>> read_rankfile(const std::string& path, bool is_physical) {
  const Result<std::string> text = read_text_file(path);
  if (!text) return text.error();
  std::map<std::uint64_t, RankPlace> places;
  std::size_t number = 0;
  for (const std::string_view line : split_lines(*text)) {
    ++number;
    if (const Result<void> read = read_line(line.substr(0, line.find('#')), is_physical, places); !read)
      return read.error().context("{}:{}", printable(path), number);
  }
  std::vector<RankPlace> by_rank;
  for (auto& [rank, place] : places) {
    if (rank == by_rank.size()) by_rank.push_back(std::move(place));
  }
  if (by_rank.empty() || by_rank.size() < places.size())
    return make_error("{}: it has no line for rank {}", printable(path), by_rank.size());
  return by_rank;
}

}  // namespace mpid
