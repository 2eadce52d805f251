// Keeps trying a connection until the other side's kernel has acknowledged something on it.
//
// A rank that computes accepts nothing, and once its listen queue is full, its kernel drops our packets just as a
// firewall would. So a dialler that gets no answer also tries a neighbouring port. An answer from there, be it a
// refusal, shows that the way is open, and the dialler then keeps trying for as long as the rank takes. A rank
// that is known to sleep in MPI is not busy, so then the silence means that a filter blocks its port alone.
#pragma once

#include <cstdint>
#include <optional>

#include "libmpi/transport/process_id.hpp"
#include "libmpi/transport/tcp/stream.hpp"
#include "mpid/base/rank_wire.hpp"

namespace mpid::transport {

class Dialler {
 public:
  Dialler(const EndpointAddress& callee, const wire::Welcome& welcome, Stream& stream);

  Result<void> dial();
  // Call it now and then while the stream is unanswered. It fails once the node has been silent for link_timeout.
  Result<void> persist(std::int64_t now_ns, std::optional<std::int64_t> callee_last_asleep_ns);

 private:
  bool is_probe_answered();
  void send_probe();

  EndpointAddress callee_;
  PortRange neighbours_;
  std::int64_t limit_ns_;
  Stream& stream_;

  std::int64_t last_round_ns_;
  std::int64_t silence_ns_ = 0;
  Fd probe_;
  std::uint32_t ports_passed_ = 0;
};

}  // namespace mpid::transport
