// The RDMA reads and writes to one process.
#pragma once

#include <cstdint>
#include <list>

#include "libmpi/transport/remote_memory.hpp"
#include "libmpi/transport/verbs/queue_pair.hpp"

namespace mpid::transport::verbs {

class Copies {
 public:
  enum class Direction : std::uint8_t { read, write };

  Copies(Device& device, QueuePair& pair) : device_(device), pair_(pair) {}
  Copies(const Copies&) = delete;

  void start(Direction direction, const Buffer& local, RemoteAddress remote, RemoteMemory::Done done);
  bool advance();   // posts what has waited for room, and reports what has ended; returns whether there was any
  void fail_all();  // once the queue pair is closed
  bool empty() const { return copies_.empty(); }

 private:
  struct Copy {
    Direction direction{};
    Buffer local;
    RemoteAddress remote;
    RemoteMemory::Done done;
    Registration registration;
    bool has_begun = false;
    std::uint64_t posted_bytes = 0;
    std::uint64_t last_work = 0;
  };

  bool post_waiting();
  bool post_piece(Copy& copy);

  Device& device_;
  QueuePair& pair_;
  std::list<Copy> copies_;
  std::list<Copy>::iterator waiting_ = copies_.end();  // the first that is not all posted
};

}  // namespace mpid::transport::verbs
