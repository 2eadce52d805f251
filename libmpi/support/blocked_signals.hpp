#pragma once

#include <csignal>

namespace mpid::inline support {

// Threads that are started while this lives take none of the program's signals.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &programs_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  ~BlockedSignals() { ::pthread_sigmask(SIG_SETMASK, &programs_, nullptr); }

 private:
  sigset_t programs_{};
};

}  // namespace mpid::inline support
