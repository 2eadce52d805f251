// The reads and writes of one process's memory.
//
// Providers end operations in any order, and Slingshot lets a read pass a write. So pieces are retired in the order of
// their starts, and a read starts only when the writes before it have been delivered.
#pragma once

#include <cstdint>
#include <list>

#include "libmpi/support/fifo.hpp"
#include "libmpi/transport/ofi/work.hpp"

namespace mpid::transport::ofi {

class Copies {
 public:
  enum class Direction : std::uint8_t { read, write };

  Copies(const Endpoint& endpoint, WorkPool& pool, Connection& connection)
      : endpoint_(endpoint), pool_(pool), connection_(connection) {}
  Copies(const Copies&) = delete;

  void add(Direction direction, const Buffer& local, RemoteAddress remote, RemoteMemory::Done done);
  Result<void> post_waiting(fi_addr_t peer);  // as many pieces as there is room for
  bool retire();                              // reports the copies that have ended; returns whether any piece has
  bool empty() const { return copies_.empty(); }

 private:
  struct Copy {
    Direction direction{};
    Buffer local;
    RemoteAddress remote;
    RemoteMemory::Done done;
    Registration registration;
    bool is_direct = false;  // or else it passes through buffers of ours
    bool has_begun = false;
    std::uint64_t posted_bytes = 0;
  };
  struct Piece {
    Work* work = nullptr;
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
  };

  void begin(Copy& copy) const;
  ssize_t post(const Copy& copy, const Piece& piece, fi_addr_t peer) const;

  const Endpoint& endpoint_;
  WorkPool& pool_;
  Connection& connection_;
  std::list<Copy> copies_;
  std::list<Copy>::iterator waiting_ = copies_.end();  // the first that is not all posted
  Fifo<Piece> pieces_;                                 // under way
  std::size_t piece_count_ = 0;
  std::size_t write_count_ = 0;
  std::uint64_t bytes_under_way_ = 0;
};

}  // namespace mpid::transport::ofi
