#include "libmpi/transport/tcp/dialler.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "libmpi/support/clock.hpp"
#include "libmpi/transport/tcp/address.hpp"

namespace mpid::transport {
namespace {

// A firewall that lets ranks talk has their whole range open.
PortRange neighbours_of(const EndpointAddress& callee, PortRange ours) {
  if (callee.port >= ours.first && callee.port <= ours.last) return ours;
  return {static_cast<std::uint16_t>(callee.port & ~7U), static_cast<std::uint16_t>(callee.port | 7U)};
}

}  // namespace

Dialler::Dialler(const EndpointAddress& callee, const wire::Welcome& welcome, Stream& stream)
    : callee_(callee),
      neighbours_(neighbours_of(callee, welcome.ports)),
      limit_ns_(static_cast<std::int64_t>(welcome.link_timeout_ms) * millisecond_ns),
      stream_(stream),
      last_round_ns_(monotonic_ns()) {}

Result<void> Dialler::dial() {
  Result<Fd> socket = begin_connect_to_endpoint(callee_);
  if (socket) return stream_.start_over(std::move(*socket));
  if (!may_pass(socket.error().error_number())) return socket.error();
  stream_.give_up_attempt(socket.error().error_number());
  return {};
}

Result<void> Dialler::persist(std::int64_t now_ns, std::optional<std::int64_t> callee_last_asleep_ns) {
  const std::int64_t round_ns = std::min(second_ns, limit_ns_ / 4);
  if (now_ns - last_round_ns_ < round_ns) return {};
  // While the program computes nobody tries, so that time does not count.
  silence_ns_ += std::min(now_ns - std::exchange(last_round_ns_, now_ns), 2 * round_ns);
  const bool may_be_busy = !callee_last_asleep_ns || now_ns - *callee_last_asleep_ns > limit_ns_ / 2;
  if (is_probe_answered() && may_be_busy) silence_ns_ = 0;
  if (silence_ns_ >= limit_ns_) {
    const int error = stream_.last_error();
    return make_error("no answer for {} ms{}{}", limit_ns_ / millisecond_ns, error != 0 ? ": " : "",
                      error != 0 ? std::strerror(error) : "");
  }
  send_probe();
  // We redial because the kernel's retries back off. A connection that our kernel counts as established is kept, since
  // the callee may still accept it.
  return stream_.is_connected() ? Result<void>{} : dial();
}

bool Dialler::is_probe_answered() {
  pollfd outcome{.fd = probe_.get(), .events = POLLOUT};
  int error = ETIMEDOUT;
  socklen_t bytes = sizeof error;
  if (::poll(&outcome, 1, 0) == 1) ::getsockopt(probe_.get(), SOL_SOCKET, SO_ERROR, &error, &bytes);
  // A port that nobody listens on serves best: it has no queue to fill.
  if (probe_ && error != ECONNREFUSED) ++ports_passed_;
  return error == 0 || error == ECONNREFUSED;
}

void Dialler::send_probe() {
  const std::uint32_t count = neighbours_.last - neighbours_.first + 1U;
  const std::uint32_t distance = 1 + (ports_passed_ % std::max(count - 1, 1U));
  EndpointAddress neighbour = callee_;
  neighbour.port = neighbours_.first + ((callee_.port - neighbours_.first + distance) % count);
  Result<Fd> socket = begin_connect_to_endpoint(neighbour);
  probe_ = socket ? std::move(*socket) : Fd{};
}

}  // namespace mpid::transport
