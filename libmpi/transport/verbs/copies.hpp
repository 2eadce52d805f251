// The RDMA reads, writes and atomics to one process.
//
// A read into registered memory is spread over all lanes that are ready. Everything else keeps to the lane that it is
// given, and so to its order. Each read has a piece on that lane too, so it cannot pass the writes before it.
#pragma once

#include <array>
#include <cstdint>
#include <list>

#include "libmpi/transport/remote_memory.hpp"
#include "libmpi/transport/verbs/lane.hpp"

namespace mpid::transport::verbs {

class Copies {
 public:
  enum class Kind : std::uint8_t { read, write, atomic };
  struct Order {
    Kind kind{};
    Buffer local;  // for an atomic, where the word that it finds goes
    RemoteAddress remote;
    RemoteMemory::Done done;
    Atomic atomic;
  };

  static bool is_worth_registering(const Buffer& local);

  Copies(Registrar& registrar, const Lanes& lanes) : registrar_(registrar), lanes_(lanes) {}
  Copies(const Copies&) = delete;

  void start(Order order, Rail rail);
  bool advance();   // posts what has waited for room, and reports what has ended; returns whether there was any
  void fail_all();  // once the queue pairs are closed
  bool empty() const { return copies_.empty(); }

 private:
  struct Copy : Order {
    Rail next_rail = 0;
    Registration registration;
    std::uint32_t most_piece_bytes = 0;  // 0 until it has begun
    std::uint64_t posted_bytes = 0;
    std::array<std::uint64_t, max_rails> last_work{};
  };

  bool post_waiting();
  void begin(Copy& copy);
  bool post_piece(Copy& copy);
  bool has_ended(const Copy& copy) const;

  Registrar& registrar_;
  const Lanes& lanes_;
  std::list<Copy> copies_;
  std::list<Copy>::iterator waiting_ = copies_.end();  // the first that is not all posted
};

}  // namespace mpid::transport::verbs
