// A line of a hostfile names hosts, and may give their slots:
//
//   n1 slots=4 max_slots=8     Open MPI          n1:4     Hydra
//   n1, once for each slot     PBS               n1 4     Grid Engine and Platform MPI
#include <algorithm>
#include <array>
#include <optional>

#include "mpid/base/host_names.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/config/hosts.hpp"
#include "mpid/config/text_file.hpp"

namespace mpid {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::array<std::string_view, 5> slot_keys{"slots", "cpu", "count", "np", "ppn"};
constexpr std::array<std::string_view, 4> max_slot_keys{"max_slots", "max-slots", "slots_max", "slots-max"};
constexpr std::array<std::string_view, 2> route_keys{"ifhn", "port"};  // ssh's route to the host; ignored
constexpr std::array<std::string_view, 2> suggested_keys{"slots", "max_slots"};

bool is_among(std::string_view key, std::span<const std::string_view> keys) {
  return std::find(keys.begin(), keys.end(), key) != keys.end();
}

// Drops the blanks around `signs`: "slots = 4".
std::string tightened(std::string_view line, std::string_view signs) {
  std::string result;
  for (const std::string_view word : split(line, " \t\v\f")) {
    if (!result.empty() && signs.find(result.back()) == npos && signs.find(word[0]) == npos) result += ' ';
    result += word;
  }
  return result;
}

struct Line {
  std::vector<HostEntry> hosts;
  std::optional<std::uint32_t> slots;
  std::optional<std::uint32_t> max_slots;
};

Result<void> read_attribute(const std::string& key, std::string_view value, Line& line) {
  if (line.hosts.empty()) return make_error("the line must start with a host");
  if (is_among(key, route_keys)) return {};
  if (key == "binding") return make_error("'binding=' is not supported here; use --bind-to or a rankfile");
  if (key == "user" || key == "username")
    return make_error("'{}=' is not supported: ranks run as their submitter", key);
  if (!is_among(key, slot_keys) && !is_among(key, max_slot_keys)) {
    return make_error("unknown word {}{}", in_quotes(key), suggestion(key, suggested_keys));
  }
  const Result<std::uint64_t> number = parse_number(value, 0, max_host_slots);
  if (!number) return number.error().context("{}", key);
  std::optional<std::uint32_t>& field = is_among(key, slot_keys) ? line.slots : line.max_slots;
  if (field && *field != *number) return make_error("the slots are given twice");
  field = static_cast<std::uint32_t>(*number);
  return {};
}

Result<void> read_item(std::string_view item, Line& line) {
  if (const std::size_t equals = item.find('='); equals != npos) {
    return read_attribute(lowercase(item.substr(0, equals)), item.substr(equals + 1), line);
  }
  if (!line.hosts.empty() && item.find_first_not_of("0123456789") == npos) return read_attribute("slots", item, line);
  if (line.slots || line.max_slots) return make_error("unexpected {} after the slots", in_quotes(item));
  if (!line.hosts.empty() && lowercase(split_host_and_number(item).host) == "slots") {
    return make_error("write the slots as in 'slots=4'");
  }
  const Result<std::vector<HostEntry>> hosts = parse_host_list(item);
  if (!hosts) return hosts.error();
  if (line.hosts.size() + hosts->size() > max_hosts) return make_error("more than the limit of {} hosts", max_hosts);
  line.hosts.insert(line.hosts.end(), hosts->begin(), hosts->end());
  return {};
}

Result<std::vector<HostEntry>> parse_line(std::string_view text) {
  const std::string tight = tightened(text, std::count(text.begin(), text.end(), ':') == 1 ? "=:" : "=");
  Line line;
  for (const std::string_view item : split_host_list(tight)) {
    if (const Result<void> read = read_item(item, line); !read) return read.error();
  }
  if (line.slots && line.max_slots && *line.slots > *line.max_slots) return make_error("slots exceeds max_slots");
  const std::optional<std::uint32_t> slots = line.slots ? line.slots : line.max_slots;
  if (slots == 0U) return std::vector<HostEntry>{};
  for (HostEntry& host : line.hosts) {
    if (host.slots > 0 && line.slots && host.slots != *line.slots) return make_error("the slots are given twice");
    if (host.slots == 0) host.slots = slots.value_or(0);
    host.max_slots = line.max_slots.value_or(0);
  }
  return std::move(line.hosts);
}

}  // namespace

Result<std::vector<HostEntry>> read_hostfile(const std::string& path) {
  const Result<std::string> text = read_text_file(path);
  if (!text) return text.error();
  return parse_hostfile(*text, path);
}

Result<std::vector<HostEntry>> parse_hostfile(std::string_view text, std::string_view file_name) {
  const std::string plain = plain_text(text);
  std::vector<HostEntry> hosts;
  std::size_t number = 0;
  for (const std::string_view line : split_lines(plain)) {
    ++number;
    Result<std::vector<HostEntry>> more = parse_line(line.substr(0, std::min(line.find('#'), line.find("//"))));
    if (more && hosts.size() + more->size() > max_host_mentions) {
      more = make_error("more than the limit of {} hosts", max_host_mentions);
    }
    if (!more) return more.error().context("{}:{}", printable(file_name), number);
    hosts.insert(hosts.end(), more->begin(), more->end());
  }
  if (hosts.empty()) return make_error("{}: it names no host with a slot", printable(file_name));
  return hosts;
}

}  // namespace mpid
