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

// All that it takes to reach a process over TCP. It travels as plain bytes, and whoever has it may connect.
struct EndpointAddress {
  ProcessId id;
  std::array<std::uint8_t, 16> address{};  // IPv6, or IPv4 mapped into it
  std::array<std::uint8_t, 16> secret{};
  std::uint64_t port = 0;
};

}  // namespace mpid::transport
