#pragma once

#include <functional>
#include <memory>
#include <span>

#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"
#include "mpid/event/loop.hpp"

namespace mpid {

// Delivers signals on the loop. They are blocked from now on, so a child must unblock them before exec.
class SignalWatch {
 public:
  using Handler = std::function<void(int signal)>;  // it must not destroy the watch

  static Result<std::unique_ptr<SignalWatch>> open(Loop& loop, std::span<const int> signals, Handler handler);
  SignalWatch(Loop& loop, Fd signals, Handler handler);

  void deliver_pending();

 private:
  Fd signals_;
  Watch watch_;
  Handler handler_;
};

}  // namespace mpid
