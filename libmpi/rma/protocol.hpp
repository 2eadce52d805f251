// How an origin accesses a part of a window that it has not mapped, and how ranks signal their active-target epochs.
//
//   origin -> target   Header, [type], [data]   one packet; what does not fit follows in a message of its own
//   origin <- target   data                     for an access that fetches
//   origin <- target   one byte                 for flush and unlock, and for an access that asks for it
//
// A target executes the commands of each origin in order. So accumulates keep their order, a reply confirms all earlier
// commands, and an origin need not wait for a lock: what it sends next is queued at the target. Origins do not block
// each other, and `post` and `retry_locks` are never queued.
//
// A put or get of contiguous target memory needs no packet if the origin can reach that memory by RDMA. RDMA bypasses
// the target's queue, so the origin uses it only once it knows that its lock is granted, and `unlock` and `complete`
// wait for it. The kernel's copy between the processes of a node is used in the same way. Locks and fetch-and-op may
// need no packet either (device_atomics.hpp).
//
// Only the target knows what is attached to a dynamic window. It drops an access outside of that, and its next reply to
// that origin is empty.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "libmpi/comm/communicator.hpp"
#include "libmpi/rma/access.hpp"

namespace mpid::rma {

enum class Command : std::uint8_t { access, lock, unlock, flush, retry_locks, post, complete };

struct Header {
  Command command{};
  LockKind lock{};
  Access::Kind access{};
  std::uint8_t op = 0;        // an OpId
  std::uint16_t element = 0;  // a TypeId
  bool type_follows : 1 = false;
  bool data_follows : 1 = false;
  bool wants_confirmation : 1 = false;  // as if a flush followed
  bool has_sizes : 1 = false;
  std::uint8_t short_target_bytes = 0;
  std::uint64_t offset = 0;  // of the target's base address in the part

  // These travel only with `has_sizes`. So a short access of contiguous memory fits one cache line with its frame.
  std::uint64_t target_bytes = 0;
  std::uint64_t data_bytes = 0;
  std::uint64_t type_bytes = 0;  // of the target's encoded datatype; 0 if the target is contiguous

  std::size_t size() const { return has_sizes ? sizeof(Header) : offsetof(Header, target_bytes); }
};

struct Packet {
  Header header;
  std::span<const std::byte> rest;
};

inline Packet read_packet(std::span<const std::byte> bytes) {
  Header header;
  std::memcpy(static_cast<void*>(&header), bytes.data(), offsetof(Header, target_bytes));
  if (header.has_sizes) {
    std::memcpy(static_cast<void*>(&header), bytes.data(), sizeof header);
  } else {
    header.target_bytes = header.short_target_bytes;
    header.data_bytes = bytes.size() - header.size();
  }
  return {header, bytes.subspan(header.size())};
}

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
