#include "libmpi/io/precondition.hpp"

#include <utility>

#include "libmpi/p2p/engine.hpp"
#include "libmpi/support/current_call.hpp"
#include "libmpi/support/error.hpp"

namespace mpid::io {

void Precondition::establish(FunctionRef<void()> call) {
  try {
    call();
  } catch (const std::exception& error) {
    failure_ = fmt::format("{} has failed: {}", current_call, error.what());
    throw;
  }
  forget();
}

void Precondition::require() const {
  if (!failure_) return;
  warn_if_failed();
  fail(ErrorCode::io, "the place in the file is not known, because {}", *failure_);
}

void Precondition::warn_if_failed() const {
  static bool warned = false;
  if (!failure_ || p2p::engine.launcher == nullptr || std::exchange(warned, true)) return;
  p2p::engine.launcher->warn({fmt::format("moves no data in {}, because {}", current_call, *failure_)});
}

}  // namespace mpid::io
