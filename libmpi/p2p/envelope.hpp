#pragma once

#include <cstdint>

namespace mpid::p2p {

// Keeps apart the messages of different communicators and purposes. It needs no registration: a message may arrive
// before its receiver knows the context.
using Context = std::uint64_t;

struct Envelope {
  Context context = 0;
  int source = 0;  // the sender's rank, in whatever numbering both sides use; a receive may give any_source
  int tag = 0;     // not negative; a receive may give any_tag

  bool operator==(const Envelope&) const = default;
};

enum class Direction : std::uint8_t { in, out };

}  // namespace mpid::p2p
