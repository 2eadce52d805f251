// The atomics on one process's memory. Slingshot lets one that reads pass one that writes, so they go one at a time.
#pragma once

#include <cstdint>
#include <list>

#include "libmpi/transport/ofi/work.hpp"

namespace mpid::transport::ofi {

class Atomics {
 public:
  static bool are_offered_by(const Endpoint& endpoint);

  Atomics(const Endpoint& endpoint, WorkPool& pool, Connection& connection)
      : endpoint_(endpoint), pool_(pool), connection_(connection) {}

  void add(const Atomic& atomic, RemoteAddress word, std::uint64_t& found, const RemoteMemory::Done& done) {
    queue_.push_back({atomic, word, &found, done});
  }
  Result<void> post_waiting(fi_addr_t peer);
  bool retire();  // reports the first if it has ended, and returns whether it has
  bool empty() const { return queue_.empty(); }

 private:
  struct Entry {
    Atomic atomic;
    RemoteAddress word;
    std::uint64_t* found = nullptr;
    RemoteMemory::Done done;
  };

  const Endpoint& endpoint_;
  WorkPool& pool_;
  Connection& connection_;
  std::list<Entry> queue_;
  Work* work_ = nullptr;  // of the first, once it is under way
};

}  // namespace mpid::transport::ofi
