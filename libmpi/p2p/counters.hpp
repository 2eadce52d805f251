#pragma once

#include <cstdint>

namespace mpid::p2p {

// What the engine of this process has done, for tools. The messages of collectives and of one-sided calls count too.
struct Counters {
  std::uint64_t messages_sent = 0;
  std::uint64_t bytes_sent = 0;
  std::uint64_t rendezvous_sent = 0;  // messages that waited for their receive
  std::uint64_t sleeps = 0;
};

inline constinit Counters counters;

}  // namespace mpid::p2p
