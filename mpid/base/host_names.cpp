#include "mpid/base/host_names.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

using Names = std::vector<std::string>;

constexpr std::size_t max_name_bytes = 253;  // as in the DNS
constexpr std::uint64_t max_range_number = 999'999'999;
constexpr std::string_view name_characters = "abcdefghijklmnopqrstuvwxyz0123456789-._";
constexpr std::size_t npos = std::string_view::npos;

Error too_many_hosts() { return make_error("more than the limit of {} hosts", max_hosts); }

// One spelling for each address, so that addresses compare as text.
Result<std::string> canonical_ipv6(std::string_view literal) {
  if (literal.starts_with('[') && literal.ends_with(']')) literal = literal.substr(1, literal.size() - 2);
  const std::string_view address = literal.substr(0, literal.find('%'));
  const std::string_view zone = literal.substr(address.size());
  in6_addr bytes{};
  if (::inet_pton(AF_INET6, std::string{address}.c_str(), &bytes) != 1 || address.find('\0') != npos ||
      zone.size() > 16 || zone.find_first_not_of(name_characters, 1) != npos) {
    return make_error("neither a host name nor an IPv6 address");
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  return ::inet_ntop(AF_INET6, &bytes, text.data(), text.size()) + std::string{zone};
}

// The inside of brackets: "03-08,11". The first number of a range sets its width.
Result<Names> expand_ranges(std::string_view ranges) {
  Names numbers;
  for (const std::string_view range : split(ranges, ", ")) {
    const std::size_t dash = range.find('-');
    const std::string_view first_text = range.substr(0, dash);
    const Result<std::uint64_t> first = parse_number(first_text, 0, max_range_number);
    const Result<std::uint64_t> last = dash == npos ? first : parse_number(range.substr(dash + 1), 0, max_range_number);
    if (!first || !last || first_text.size() > 9) {
      return make_error("{} is not a range of numbers, such as 03-08", in_quotes(range));
    }
    if (*first > *last) return make_error("the range {} runs backwards", in_quotes(range));
    if (numbers.size() + (*last - *first) >= max_hosts) return too_many_hosts();
    for (std::uint64_t number = *first; number <= *last; ++number) {
      numbers.push_back(fmt::format("{:0{}}", number, first_text.size()));
    }
  }
  if (numbers.empty()) return make_error("the brackets are empty");
  return numbers;
}

// Removes the first part of `pattern`, which is plain text or brackets, and returns what it stands for.
Result<Names> take_part(std::string_view& pattern) {
  if (pattern.starts_with('[')) {
    const std::size_t close = pattern.find(']');
    if (close == npos) return make_error("a '[' is never closed");
    const std::string_view ranges = pattern.substr(1, close - 1);
    pattern.remove_prefix(close + 1);
    return expand_ranges(ranges);
  }
  const std::string_view text = pattern.substr(0, pattern.find('['));
  pattern.remove_prefix(text.size());
  if (text.find_first_not_of(name_characters) != npos) {
    return make_error("a host name has only letters, digits, '-', '_' and '.'");
  }
  return Names{std::string{text}};
}

Result<Names> expand(std::string_view pattern) {
  if (pattern.find(':') != npos) {
    Result<std::string> address = canonical_ipv6(pattern);
    if (!address) return address.error();
    return Names{std::move(*address)};
  }
  if (pattern.find("..") != npos) return make_error("two dots in a row");
  if (pattern.ends_with('.')) pattern.remove_suffix(1);  // the root of the DNS
  if (pattern.empty() || pattern.starts_with('-') || pattern.starts_with('.')) return make_error("not a host name");
  Names names{""};
  while (!pattern.empty()) {
    const Result<Names> endings = take_part(pattern);
    if (!endings) return endings.error();
    if (names.size() * endings->size() > max_hosts) return too_many_hosts();
    Names longer;
    for (const std::string& name : names) {
      for (const std::string& ending : *endings) {
        if (name.size() + ending.size() > max_name_bytes) {
          return make_error("longer than the limit of {} characters", max_name_bytes);
        }
        longer.push_back(name + ending);
      }
    }
    names = std::move(longer);
  }
  return names;
}

// One item of `nodes`: NAMES[=ADDRESSES][:PORT].
Result<std::vector<NodeEntry>> parse_node_item(std::string_view item) {
  const std::size_t equals = item.find('=');
  const HostAndNumber location = split_host_and_number(equals == npos ? item : item.substr(equals + 1));
  const Result<Names> addresses = expand_host_names(location.host);
  if (!addresses) return addresses.error();
  const Result<Names> names = equals == npos ? addresses : expand_host_names(item.substr(0, equals));
  if (!names) return names.error();
  if (names->size() != addresses->size()) {
    return make_error("{} has {} names for {} addresses", in_quotes(item), names->size(), addresses->size());
  }
  const Result<std::uint64_t> port =
      location.number ? parse_number(*location.number, 1, 65535) : Result<std::uint64_t>{0};
  if (!port) return port.error().context("the port of {}", in_quotes(item));
  std::vector<NodeEntry> nodes;
  nodes.reserve(names->size());
  for (std::size_t i = 0; i < names->size(); ++i) {
    nodes.push_back({.name = (*names)[i], .address = (*addresses)[i], .port = static_cast<std::uint16_t>(*port)});
  }
  return nodes;
}

}  // namespace

std::vector<std::string_view> split_host_list(std::string_view list) {
  std::vector<std::string_view> items;
  bool in_brackets = false;
  std::size_t start = 0;
  for (std::size_t i = 0; i <= list.size(); ++i) {
    if (i < list.size()) {
      if (list[i] == '[' || list[i] == ']') in_brackets = list[i] == '[';
      if (in_brackets || std::string_view{", \t\r\n"}.find(list[i]) == npos) continue;
    }
    if (i > start) items.push_back(list.substr(start, i - start));
    start = i + 1;
  }
  return items;
}

Result<Names> expand_host_names(std::string_view pattern) { return expand_host_names_keeping_case(lowercase(pattern)); }

Result<Names> expand_host_names_keeping_case(std::string_view pattern) {
  Result<Names> names = expand(std::string{pattern});
  if (!names) return names.error().context("host {}", in_quotes(pattern));
  return names;
}

HostAndNumber split_host_and_number(std::string_view item) {
  const std::size_t colon = item.rfind(':');
  const bool separates = colon != npos && (item.find(':') == colon || item[colon - 1] == ']');
  if (!separates) return {.host = item};
  return {.host = item.substr(0, colon), .number = item.substr(colon + 1)};
}

Result<std::vector<NodeEntry>> parse_node_entries(std::string_view list) {
  std::vector<NodeEntry> nodes;
  std::unordered_set<std::string> names;
  for (const std::string_view item : split_host_list(list)) {
    Result<std::vector<NodeEntry>> more = parse_node_item(item);
    if (!more) return more.error();
    if (nodes.size() + more->size() > max_hosts) return too_many_hosts();
    for (NodeEntry& node : *more) {
      if (!names.insert(node.name).second) return make_error("node {} is listed twice", in_quotes(node.name));
      nodes.push_back(std::move(node));
    }
  }
  return nodes;
}

std::string format_node_entry(const NodeEntry& node) {
  const bool is_ipv6 = node.address.find(':') != npos;
  std::string text = is_ipv6 ? fmt::format("[{}]", node.address) : node.address;
  if (node.address != node.name) text = fmt::format("{}={}", node.name, text);
  return node.port == 0 ? text : fmt::format("{}:{}", text, node.port);
}

}  // namespace mpid
