// Ends a rank's sleep when the provider needs it.
//
// Not every provider has a descriptor for that, and none tells when it would repeat a lost packet or has room again. So
// there is a timer too, whose period grows while nothing happens.
#pragma once

#include <cstdint>

#include "libmpi/transport/ofi/endpoint.hpp"
#include "libmpi/transport/socket_set.hpp"

namespace mpid::transport::ofi {

class Alarm {
 public:
  explicit Alarm(const Endpoint& endpoint) : endpoint_(endpoint) {}

  Result<void> start(SocketSet& sockets);

  // Call it last before a sleep. It returns false if the completion queues have to be read once more.
  bool set(bool has_work);
  void note_activity() { period_ns_ = 0; }

 private:
  template <void (Alarm::*handle)()>
  struct Events final : SocketHandler {
    explicit Events(Alarm& owner) : alarm(owner) {}
    bool on_ready(std::uint32_t /*events*/) override {
      (alarm.*handle)();
      return false;
    }
    Alarm& alarm;
  };

  void on_timer();

  const Endpoint& endpoint_;
  Fd timer_;
  std::int64_t period_ns_ = 0;   // the last one that has passed without activity
  std::int64_t running_ns_ = 0;  // the one that the timer is set to; 0 for none
  Events<&Alarm::on_timer> timer_events_{*this};
  Events<&Alarm::note_activity> provider_events_{*this};
};

}  // namespace mpid::transport::ofi
