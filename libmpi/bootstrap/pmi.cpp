#include "libmpi/bootstrap/pmi.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "libmpi/bootstrap/environment.hpp"
#include "libmpi/bootstrap/foreign.hpp"
#include "libmpi/bootstrap/pmi_connection.hpp"
#include "mpid/base/text.hpp"

namespace mpid::bootstrap {

std::vector<std::uint32_t> nodes_in_mapping(std::string_view mapping, std::uint32_t ranks) {
  const std::vector<std::string_view> words = split(mapping, "(),");
  std::vector<std::uint64_t> numbers;
  for (std::size_t i = 1; i < words.size() && words[0] == "vector"; ++i) {
    if (const Result<std::uint64_t> number = parse_number(words[i], i % 3 == 1 ? 0 : 1, max_foreign_ranks))
      numbers.push_back(*number);
  }
  std::vector<std::uint32_t> nodes;
  if (numbers.empty() || numbers.size() != words.size() - 1 || numbers.size() % 3 != 0) {
    nodes.resize(ranks);
    std::iota(nodes.begin(), nodes.end(), 0);
  }
  for (std::size_t at = 0; nodes.size() < ranks; at = (at + 3) % numbers.size()) {
    for (std::uint64_t i = 0; i < numbers[at + 1] * numbers[at + 2] && nodes.size() < ranks; ++i) {
      nodes.push_back(static_cast<std::uint32_t>(numbers[at] + i / numbers[at + 2]));
    }
  }
  return nodes;
}

bool has_foreign_pmi_socket() {
  const Result<std::uint64_t> socket = number_in("PMI_FD", 0, INT32_MAX);
  struct stat status{};
  if (!socket || ::fstat(static_cast<int>(*socket), &status) < 0 || !S_ISSOCK(status.st_mode)) return false;
  const Result<std::uint64_t> supervisors = number_in("PMI_MPID_SOCKET");
  return !supervisors || *supervisors != status.st_ino;
}

Result<std::unique_ptr<Launcher>> join_pmi_launcher() {
  const Result<std::uint64_t> socket = number_in("PMI_FD", 0, INT32_MAX);
  const Result<std::uint64_t> size = number_in("PMI_SIZE", 1, max_foreign_ranks);
  if (!socket || !size) return (socket ? size : socket).error();
  const Result<std::uint64_t> rank = number_in("PMI_RANK", 0, *size - 1);
  if (!rank) return rank.error();
  Result<PmiConnection> connection = PmiConnection::open(static_cast<int>(*socket));
  if (!connection) return connection.error().context("cannot reach the launcher that PMI_FD names");

  const Result<std::string> app_number = connection->ask("cmd=get_appnum", "appnum");
  const Result<std::string> mapping = connection->get(0, "PMI_process_mapping");
  return join_foreign_world(
      std::make_unique<PmiConnection>(std::move(*connection)),
      {.rank = static_cast<std::uint32_t>(*rank),
       .app_number = app_number ? static_cast<std::uint32_t>(std::max(std::atoi(app_number->c_str()), 0)) : 0,
       .node_of_rank = nodes_in_mapping(mapping ? *mapping : "", static_cast<std::uint32_t>(*size))});
}

}  // namespace mpid::bootstrap
