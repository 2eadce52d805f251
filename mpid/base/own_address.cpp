#include "mpid/base/own_address.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

namespace mpid {
namespace {

// Empty for an address that other nodes cannot use.
std::string routable(const sockaddr* address) {
  char text[INET6_ADDRSTRLEN] = "";
  if (address != nullptr) ::getnameinfo(address, sizeof(sockaddr_in6), text, sizeof text, nullptr, 0, NI_NUMERICHOST);
  const std::string_view found = text;
  return found.starts_with("127.") || found == "::1" || found.starts_with("fe80:") ? "" : text;
}

}  // namespace

std::string address_for_other_nodes(const std::string& node_name) {
  std::string address;
  if (addrinfo* all = nullptr; ::getaddrinfo(node_name.c_str(), nullptr, nullptr, &all) == 0) {
    for (const addrinfo* each = all; each != nullptr && address.empty(); each = each->ai_next)
      address = routable(each->ai_addr);
    ::freeaddrinfo(all);
  }
  if (ifaddrs* all = nullptr; address.empty() && ::getifaddrs(&all) == 0) {
    for (const ifaddrs* each = all; each != nullptr && address.empty(); each = each->ifa_next) {
      if ((each->ifa_flags & IFF_RUNNING) != 0) address = routable(each->ifa_addr);
    }
    ::freeifaddrs(all);
  }
  return address.empty() ? "127.0.0.1" : address;
}

}  // namespace mpid
