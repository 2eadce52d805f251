#pragma once

#include <chrono>
#include <utility>

#include "mpid/event/loop.hpp"

namespace mpid {

// Starts a timeout for another process's answer. It runs in slices, and a time in which this process was stopped or
// frozen uses up only one slice, so our own stall is not taken for the other side's.
inline void start_deadline(Timer& timer, std::chrono::nanoseconds delay, Callback callback, int slices = 4) {
  if (slices == 1) return timer.start(delay, std::move(callback));
  timer.start(delay / slices, [&timer, rest = delay - (delay / slices), callback = std::move(callback), slices] {
    start_deadline(timer, rest, callback, slices - 1);
  });
}

}  // namespace mpid
