#include "libmpi/transport/ofi/alarm.hpp"

#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>

#include "libmpi/support/tuning.hpp"

namespace mpid::transport::ofi {

Result<void> Alarm::start(SocketSet& sockets) {
  timer_ = new_descriptor([] { return ::timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC); });
  if (!timer_) return errno_error("timerfd_create");
  Result<void> added = sockets.add(timer_.get(), EPOLLIN, timer_events_);
  if (!added || !endpoint_.has_descriptors()) return added;
  added = sockets.add(endpoint_.receives.descriptor, EPOLLIN, provider_events_);
  if (!added || endpoint_.sends.descriptor == endpoint_.receives.descriptor) return added;
  return sockets.add(endpoint_.sends.descriptor, EPOLLIN, provider_events_);
}

bool Alarm::set(bool has_work) {
  fid* queues[] = {&endpoint_.sends.queue->fid, &endpoint_.receives.queue->fid};
  const int status = endpoint_.has_descriptors() ? ::fi_trywait(endpoint_.fabric.get(), queues, 2) : -FI_ENOSYS;
  const bool is_blind = status != FI_SUCCESS;
  const Tuning::Ofi& periods = tuning.ofi;
  const std::int64_t wanted_ns =
      std::clamp(2 * period_ns_, is_blind ? periods.first_blind_period_ns : periods.first_period_ns,
                 is_blind || has_work ? periods.longest_busy_period_ns : periods.longest_idle_period_ns);
  if (running_ns_ == 0 || running_ns_ > wanted_ns) {
    const itimerspec once{.it_value = {0, running_ns_ = wanted_ns}};
    ::timerfd_settime(timer_.get(), 0, &once, nullptr);
  }
  return status != -FI_EAGAIN;
}

void Alarm::on_timer() {
  std::uint64_t expirations = 0;
  if (::read(timer_.get(), &expirations, sizeof expirations) > 0) period_ns_ = std::exchange(running_ns_, 0);
}

}  // namespace mpid::transport::ofi
