// A short program that the daemon runs outside any job, such as the admin's prolog.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "mpid/containment/containment.hpp"
#include "mpid/daemon/work.hpp"
#include "mpid/launch/identity.hpp"

namespace mpid {

struct ProgramRun {
  std::vector<std::string> command;
  std::vector<std::string> variables;   // besides PATH
  std::chrono::milliseconds timeout{};  // after which its process group is killed
  std::optional<Identity> identity;     // none: the daemon's
};

// The error is the last line that it printed, or else how it ended. It runs to its end even if the Work is released.
[[nodiscard]] Work run_program(Loop& loop, Containment& containment, ProgramRun run,
                               std::function<void(const Result<void>&)> done);

}  // namespace mpid
