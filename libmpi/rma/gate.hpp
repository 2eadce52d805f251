// Keeps ranks that use a device's atomics apart from those that use the processor's.
//
// Few devices are atomic against the processor, so no word is ever changed by both. Each side counts itself in a word
// of its own, and then reads the other's. Of two that come at once, at least one sees the other.
//
//   a processor   enters, and waits until no conflicting device is inside
//   a device      enters, and leaves at once if anybody conflicts with it. Its rank then sends a message instead
//
// So a device never waits, and cannot starve a processor. One that leaves and finds a conflicting processor sends
// `retry_locks` to the part's owner. Processors do not exclude each other here: they have the locks of locks.hpp.
#pragma once

#include <atomic>
#include <cstdint>

namespace mpid::rma {

enum class LockKind : std::uint8_t { shared, exclusive };

// A count of holders has the exclusive ones in its low half, and the shared ones in its high half.
constexpr std::uint64_t one_holder(LockKind kind) { return kind == LockKind::exclusive ? 1 : std::uint64_t{1} << 32; }
constexpr bool conflicts(std::uint64_t holders, LockKind kind) {
  return kind == LockKind::exclusive ? holders != 0 : static_cast<std::uint32_t>(holders) != 0;
}

// The functions are the processors' side. device_atomics.cpp has the other.
struct Gate {
  void enter(LockKind kind) { processors.fetch_add(one_holder(kind)); }
  bool admits(LockKind kind) const { return !conflicts(devices.load(), kind); }
  void leave(LockKind kind) { processors.fetch_sub(one_holder(kind)); }

  std::atomic<std::uint64_t> processors = 0;
  std::atomic<std::uint64_t> devices = 0;
};

// Those of one part. They lie beside its locks.
struct Gates {
  Gate epochs;
  Gate updates;  // A device's updates are atomic among themselves, so they share it. The processor's are exclusive.
};

}  // namespace mpid::rma
