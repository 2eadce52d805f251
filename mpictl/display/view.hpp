// Printing what a command has found out: once, or again and again.
#pragma once

#include <functional>
#include <string>

#include "mpid/base/result.hpp"

namespace mpid {

using View = std::function<Result<std::string>()>;

// Returns the exit status. With `watch` it redraws the terminal each second until it is interrupted.
Result<int> show_view(const View& view, bool watch = false);

}  // namespace mpid
