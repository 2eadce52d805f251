// The ways to name a process.
#pragma once

#include <array>
#include <compare>
#include <cstdint>

namespace mpid::transport {

// The same in every process.
struct ProcessId {
  std::uint64_t world = 0;
  std::uint64_t rank = 0;

  auto operator<=>(const ProcessId&) const = default;
};

// Valid in this process alone. For the processes of our own world it is their rank; those of other worlds follow.
using ProcessIndex = std::uint32_t;

// A process's TCP address and connection secret. Trivially copyable, so it is sent as bytes.
struct EndpointAddress {
  ProcessId id;
  std::array<std::uint8_t, 16> address{};  // IPv6, or IPv4 mapped into it
  std::array<std::uint8_t, 16> secret{};
  std::uint64_t port = 0;
};

}  // namespace mpid::transport
