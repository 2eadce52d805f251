// How an origin accesses a part of a window that it has not mapped, and how ranks signal their active-target epochs.
//
//   origin -> target   Header, [type], [data]   one packet; what does not fit follows in a message of its own
//   origin <- target   data                     for an access that fetches
//   origin <- target   one byte                 for flush and unlock
//
// A target executes the commands of each origin in order. So accumulates keep their order, a reply confirms all earlier
// commands, and an origin need not wait for a lock: what it sends next is queued at the target. Origins do not block
// each other, and `post` and `retry_locks` are never queued.
//
// A put or get of contiguous target memory needs no packet if the origin can reach that memory by RDMA. RDMA bypasses
// the target's queue, so the origin uses it only once it knows that its lock is granted, and `unlock` and `complete`
// wait for it.
//
// Only the target knows what is attached to a dynamic window. It drops an access outside of that, and its next reply to
// that origin is empty.
#pragma once

#include <cstdint>

#include "libmpi/comm/communicator.hpp"
#include "libmpi/rma/access.hpp"

namespace mpid::rma {

enum class Command : std::uint8_t { access, lock, unlock, flush, retry_locks, post, complete };

struct Header {
  Command command{};
  LockKind lock{};
  Access::Kind access{};
  bool type_follows = false;
  bool data_follows = false;
  std::uint8_t op = 0;        // an OpId
  std::uint16_t element = 0;  // a TypeId
  std::uint64_t offset = 0;   // of the target's base address in the part
  std::uint64_t target_bytes = 0;
  std::uint64_t data_bytes = 0;
  std::uint64_t type_bytes = 0;  // of the target's encoded datatype; 0 if the target is contiguous
};

inline constexpr std::size_t max_packet_bytes = 4096 + sizeof(Header);

enum class Tag : std::uint8_t { packets, payloads, replies };

inline p2p::Envelope envelope_from(const comm::Communicator& communicator, int rank, Tag tag) {
  return {.context = communicator.context(comm::Purpose::one_sided), .source = rank, .tag = static_cast<int>(tag)};
}

// A transfer that counts as done until it is started.
template <class Transfer>
struct Idle : Transfer {
  explicit Idle(p2p::Task& task) {
    this->complete();
    this->watcher = &task;
  }
};

}  // namespace mpid::rma
