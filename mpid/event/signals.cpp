#include "mpid/event/signals.hpp"

#include <sys/signalfd.h>

#include <csignal>
#include <utility>

namespace mpid {

Result<std::unique_ptr<SignalWatch>> SignalWatch::open(Loop& loop, std::span<const int> signals, Handler handler) {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int signal : signals) ::sigaddset(&set, signal);
  Fd descriptor{::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK)};
  if (!descriptor) return errno_error("signalfd");
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
  return std::make_unique<SignalWatch>(loop, std::move(descriptor), std::move(handler));
}

SignalWatch::SignalWatch(Loop& loop, Fd signals, Handler handler)
    : signals_(std::move(signals)), watch_(loop, signals_.get()), handler_(std::move(handler)) {
  watch_.when_readable([this] { deliver_pending(); });
}

void SignalWatch::deliver_pending() {
  signalfd_siginfo info{};
  while (::read(signals_.get(), &info, sizeof info) == sizeof info) handler_(static_cast<int>(info.ssi_signo));
  watch_.when_readable([this] { deliver_pending(); });
}

}  // namespace mpid
