#include "libmpi/dynamic/port_name.hpp"

#include <arpa/inet.h>

#include <charconv>

#include "libmpi/support/error.hpp"
#include "mpid/base/text.hpp"

namespace mpid::dynamic {
namespace {

constexpr std::string_view scheme = "mpid://";
constexpr std::string_view mapped_prefix = "::ffff:";  // of an IPv4 address

bool read_number(std::string_view text, auto& number, int base) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  return error == std::errc{} && end == text.data() + text.size();
}

bool read_address(std::string_view text, transport::EndpointAddress& endpoint) {
  const bool is_ipv6 = text.starts_with('[') && text.ends_with(']');
  const std::string literal =
      is_ipv6 ? std::string{text.substr(1, text.size() - 2)} : fmt::format("{}{}", mapped_prefix, text);
  return ::inet_pton(AF_INET6, literal.c_str(), endpoint.address.data()) == 1;
}

bool read_secret(std::string_view text, transport::EndpointAddress& endpoint) {
  if (text.size() != 2 * endpoint.secret.size()) return false;
  for (std::uint8_t& byte : endpoint.secret) {
    if (!read_number(text.substr(0, 2), byte, 16)) return false;
    text.remove_prefix(2);
  }
  return true;
}

bool read_name(std::string_view text, transport::EndpointAddress& endpoint) {
  if (!text.starts_with(scheme)) return false;
  text.remove_prefix(scheme.size());
  const std::size_t slash = text.find('/');
  const std::size_t colon = text.rfind(':', slash);
  if (slash == std::string_view::npos || colon == std::string_view::npos) return false;
  return read_address(text.substr(0, colon), endpoint) &&
         read_number(text.substr(colon + 1, slash - colon - 1), endpoint.port, 10) && endpoint.port <= UINT16_MAX &&
         read_secret(text.substr(slash + 1), endpoint);
}

}  // namespace

std::string port_name(const transport::EndpointAddress& endpoint) {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  const std::string_view address = ::inet_ntop(AF_INET6, endpoint.address.data(), buffer.data(), buffer.size());
  std::string name = address.starts_with(mapped_prefix)
                         ? fmt::format("{}{}:{}/", scheme, address.substr(mapped_prefix.size()), endpoint.port)
                         : fmt::format("{}[{}]:{}/", scheme, address, endpoint.port);
  for (const std::uint8_t byte : endpoint.secret) name += fmt::format("{:02x}", byte);
  return name;
}

transport::EndpointAddress parse_port_name(std::string_view name) {
  transport::EndpointAddress endpoint;
  if (!read_name(trimmed(name), endpoint)) {
    fail(ErrorCode::port, "{} is not a name that MPI_Open_port has given", in_quotes(name));
  }
  return endpoint;
}

}  // namespace mpid::dynamic
