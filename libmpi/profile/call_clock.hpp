// The monotonic clock at half its price, which is most of what a profile adds to a call.
#pragma once

#include <algorithm>
#include <cstdint>

#include "libmpi/support/clock.hpp"

namespace mpid::profile {

#ifdef __x86_64__

// It counts the processor's ticks since it last asked the kernel, which is at most 0.1 ms ago. So a counter that
// differs between cores, or changes its rate, can do no more harm than that.
class CallClock {
 public:
  std::int64_t now_ns() {
    const std::uint64_t passed = __builtin_ia32_rdtsc() - ticks_;
    const std::int64_t now_ns = passed < trusted_ticks_
                                    ? ns_ + static_cast<std::int64_t>(static_cast<double>(passed) * tick_ns_)
                                    : ask_kernel();
    return latest_ns_ = std::max(latest_ns_, now_ns);
  }

 private:
  std::int64_t ask_kernel() {
    ns_ = monotonic_ns();
    ticks_ = __builtin_ia32_rdtsc();
    if (ns_ - first_ns_ > 10 * millisecond_ns && ticks_ > first_ticks_) {
      tick_ns_ = static_cast<double>(ns_ - first_ns_) / static_cast<double>(ticks_ - first_ticks_);
      trusted_ticks_ = static_cast<std::uint64_t>(100.0 * microsecond_ns / tick_ns_);
    }
    return ns_;
  }

  std::int64_t first_ns_ = monotonic_ns();
  std::uint64_t first_ticks_ = __builtin_ia32_rdtsc();
  std::int64_t ns_ = 0;
  std::uint64_t ticks_ = 0;
  double tick_ns_ = 0;
  std::uint64_t trusted_ticks_ = 0;
  std::int64_t latest_ns_ = 0;
};

#else

struct CallClock {
  static std::int64_t now_ns() { return monotonic_ns(); }
};

#endif

}  // namespace mpid::profile
