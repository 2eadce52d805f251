// How a rank sleeps, and how the ranks of its node wake it.
//
//   sleeper: arm(), which ends in a fence; look for work once more; sleep() if there is none; disarm()
//   waker:   write the work; ring(), which starts with a fence
//
// So either the sleeper sees the work, or the waker sees the sleeper. A rank without sockets sleeps on its doorbell as
// a futex. One with sockets sleeps on those, and is woken by a datagram.
//
// While no thread of the program waits, the helper thread may sleep in their place. One of them can end that sleep with
// rouse_helper() and then arm the bell itself at once, so the helper has a state and a descriptor of its own.
#pragma once

#include <atomic>

#include "libmpi/transport/shm/segment.hpp"
#include "libmpi/transport/socket_set.hpp"

namespace mpid::transport {

class Bell final : SocketHandler {
 public:
  Bell(const Segment& segment, SocketSet& sockets) : segment_(segment), sockets_(sockets) {}

  // From now on this rank sleeps on the socket set, which must be open.
  Result<void> move_to_sockets();

  void arm();
  void sleep(int timeout_ms) const;  // needs no lock
  void disarm() { own().state.store(Doorbell::awake, std::memory_order_relaxed); }
  bool is_armed() const { return own().state.load() != Doorbell::awake; }  // by any thread

  void arm_for_helper();
  void sleep_as_helper(int timeout_ms) const;  // needs no lock
  void rouse_helper();

  void ring(LocalRank local_rank) {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (segment_.doorbell(local_rank).state.load(std::memory_order_relaxed) != Doorbell::awake) wake(local_rank);
  }

 private:
  Doorbell& own() const { return segment_.own_doorbell(); }
  void sleep_on_futex(Doorbell::State state, int timeout_ms) const;
  void wake(LocalRank local_rank);
  bool send_datagram(LocalRank local_rank);
  bool on_ready(std::uint32_t events) override;

  const Segment& segment_;
  SocketSet& sockets_;
  Fd receiver_;
  Fd sender_;
  Fd helper_event_;  // once the helper has slept on the sockets
};

}  // namespace mpid::transport
