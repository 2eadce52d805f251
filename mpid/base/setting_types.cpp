#include "mpid/base/setting_types.hpp"

#include <arpa/inet.h>
#include <net/if.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <climits>

#include "mpid/base/host_names.hpp"

namespace mpid::setting_type {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::uint64_t max_slots = 65536;
constexpr std::uint64_t max_reserved_percent = 99;
using Transport = Choice<TransportKind, transport_names>;

bool is_subnet(const std::string& address, std::string_view prefix_length) {
  in6_addr bytes{};
  const bool is_ipv6 = address.find(':') != npos;
  return ::inet_pton(is_ipv6 ? AF_INET6 : AF_INET, address.c_str(), &bytes) == 1 &&
         parse_number(prefix_length, 0, is_ipv6 ? 128 : 32);
}

bool is_interface(std::string_view name) {
  return name.size() < IF_NAMESIZE && name.find_first_of(" ,") == npos &&
         name.find_first_not_of("0123456789.") != npos && name.find("::") == npos;
}

}  // namespace

Result<std::size_t> choose(std::string_view text, std::span<const std::string_view> names) {
  const auto found = std::find(names.begin(), names.end(), lowercase(text));
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  const std::vector<std::string> choices{names.begin(), names.end()};
  return make_error("{} is not one of {}{}", in_quotes(text), join(choices, ", "), suggestion(text, names));
}

Result<std::string> HostName::parse(std::string_view text) {
  if (text.empty()) return std::string{};
  const Result<std::vector<std::string>> names = expand_host_names(text);
  if (!names) return names.error();
  if (names->size() != 1) return make_error("{} is more than one name", in_quotes(text));
  return names->front();
}

Result<std::string> Network::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  const bool valid = slash == npos ? text.empty() || is_interface(text)
                                   : is_subnet(std::string{text.substr(0, slash)}, text.substr(slash + 1));
  if (valid) return std::string{text};
  return make_error("{} is neither a subnet, such as 10.1.0.0/16, nor an interface, such as ib0", in_quotes(text));
}

Result<std::string> Path::parse(std::string_view text) {
  if (!text.starts_with('/')) return make_error("{} is not an absolute path", in_quotes(text));
  if (text.size() >= PATH_MAX)
    return make_error("{} is longer than the limit of {} bytes", in_quotes(text), PATH_MAX - 1);
  while (text.ends_with('/')) text.remove_suffix(1);
  if (text.empty()) return make_error("the root folder will not do");
  return std::string{text};
}

Result<std::string> SocketPath::parse(std::string_view text) {
  constexpr std::size_t max_bytes = sizeof(sockaddr_un::sun_path) - 1;
  if (text.size() <= max_bytes) return Path::parse(text);
  return make_error("{} is longer than the {} bytes that a socket's path may have", in_quotes(text), max_bytes);
}

Result<bool> Boolean::parse(std::string_view text) {
  const std::string word = lowercase(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  return make_error("{} is neither true nor false", in_quotes(text));
}

Result<std::optional<std::uint32_t>> Slots::parse(std::string_view text) {
  if (lowercase(text) == "auto") return std::optional<std::uint32_t>{};
  const Result<std::uint64_t> slots = parse_number(text, 0, max_slots);
  if (!slots) return make_error("{}, nor 'auto'", slots.error().message());
  return std::optional{static_cast<std::uint32_t>(*slots)};
}

Result<PortRange> Ports::parse(std::string_view text) {
  const std::size_t dash = text.find('-');
  const Result<std::uint64_t> first = parse_number(text.substr(0, dash), 1, 65535);
  const Result<std::uint64_t> last = parse_number(dash == npos ? "" : text.substr(dash + 1), 1, 65535);
  if (!first || !last || *first > *last) {
    return make_error("{} is not a range of ports, such as 20000-29999", in_quotes(text));
  }
  return PortRange{.first = static_cast<std::uint16_t>(*first), .last = static_cast<std::uint16_t>(*last)};
}

Result<MemoryShare> Share::parse(std::string_view text) {
  if (text.ends_with('%')) {
    const Result<std::uint64_t> percent = parse_number(text.substr(0, text.size() - 1), 0, max_reserved_percent);
    if (!percent) return percent.error();
    return MemoryShare{.percent = static_cast<unsigned>(*percent)};
  }
  const Result<std::uint64_t> bytes = parse_size(text);
  if (!bytes) return make_error("{}, nor a share, such as 5%", bytes.error().message());
  return MemoryShare{.bytes = *bytes};
}

std::string Share::print(MemoryShare share) {
  return share.percent > 0 ? fmt::format("{}%", share.percent) : format_size(share.bytes);
}

Result<std::vector<TransportKind>> Transports::parse(std::string_view text) {
  std::vector<TransportKind> transports;
  for (const std::string_view name : split(text, ", ")) {
    const Result<TransportKind> kind = Transport::parse(name);
    if (!kind) return kind.error();
    if (std::find(transports.begin(), transports.end(), *kind) == transports.end()) transports.push_back(*kind);
  }
  if (transports.empty()) return make_error("name at least one of shm, verbs, ofi and tcp");
  return transports;
}

std::string Transports::print(const std::vector<TransportKind>& transports) {
  std::vector<std::string> names(transports.size());
  std::transform(transports.begin(), transports.end(), names.begin(), Transport::print);
  return join(names, ",");
}

Result<std::vector<std::string>> RdmaDevices::parse(std::string_view text) {
  constexpr std::size_t max_name_bytes = 63;  // the kernel's limit
  std::vector<std::string> names;
  if (lowercase(text) == "auto") return names;
  for (const std::string_view name : split(text, ", ")) {
    const std::size_t colon = name.find(':');
    const std::string_view device = name.substr(0, colon);
    const Result<std::uint64_t> port = parse_number(colon == npos ? "1" : name.substr(colon + 1), 1, 255);
    if (device.empty() || device.size() > max_name_bytes || device.find('/') != npos || !port) {
      return make_error("{} is neither a device, such as mlx5_0, nor one of its ports, such as mlx5_0:1",
                        in_quotes(name));
    }
    names.push_back(colon == npos ? std::string{device} : fmt::format("{}:{}", device, *port));
  }
  return names;
}

Result<std::int32_t> parse_number_or_auto(std::string_view text, std::int32_t most) {
  if (lowercase(text) == "auto") return -1;
  const Result<std::uint64_t> number = parse_number(text, 0, static_cast<std::uint64_t>(most));
  if (!number) return make_error("{}, nor 'auto'", number.error().message());
  return static_cast<std::int32_t>(*number);
}

Result<std::int32_t> PartitionKey::parse(std::string_view text) {
  constexpr std::uint16_t partition_bits = 0x7fff;  // the top bit tells full members from limited ones
  const std::string word = lowercase(text);
  if (word == "auto") return -1;
  const bool is_hexadecimal = word.starts_with("0x");
  const char* const end = word.data() + word.size();
  std::uint16_t key = 0;
  const auto [last, error] =
      std::from_chars(word.data() + (is_hexadecimal ? 2 : 0), end, key, is_hexadecimal ? 16 : 10);
  if (error == std::errc{} && last == end && (key & partition_bits) != 0) return key;
  return make_error("{} is neither a partition key, such as 0x8001, nor 'auto'", in_quotes(text));
}

Result<std::string> OfiProvider::parse(std::string_view text) {
  constexpr std::size_t max_name_bytes = 63;
  std::string name = lowercase(text);
  if (name == "auto") return std::string{};
  const bool is_name = name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_;") == npos;
  if (is_name && !name.empty() && name.size() <= max_name_bytes) return name;
  return make_error("{} is neither a provider of libfabric, such as efa or verbs;ofi_rxm, nor 'auto'", in_quotes(text));
}

Result<std::uint32_t> Mtu::parse(std::string_view text) {
  if (lowercase(text) == "auto") return 0U;
  const Result<std::uint64_t> bytes = parse_size(text);
  if (bytes && *bytes >= 256 && *bytes <= 4096 && std::has_single_bit(*bytes))
    return static_cast<std::uint32_t>(*bytes);
  return make_error("{} is not one of auto, 256, 512, 1024, 2048, 4096", in_quotes(text));
}

Result<std::vector<NodeEntry>> Nodes::parse(std::string_view text) { return parse_node_entries(text); }

std::string Nodes::print(const std::vector<NodeEntry>& nodes) {
  std::vector<std::string> entries(nodes.size());
  std::transform(nodes.begin(), nodes.end(), entries.begin(), format_node_entry);
  return join(entries, ",");
}

// Only commas separate: directory services have groups such as "domain users".
Result<std::vector<std::string>> GroupNames::parse(std::string_view text) {
  std::vector<std::string> names;
  for (const std::string_view name : split(text, ",")) {
    if (!trimmed(name).empty()) names.emplace_back(trimmed(name));
  }
  return names;
}

}  // namespace mpid::setting_type
