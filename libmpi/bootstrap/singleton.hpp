#pragma once

#include <memory>

#include "libmpi/bootstrap/launcher.hpp"

namespace mpid {

// A world of one process, with the settings of MPID_SET_*.
Result<std::unique_ptr<Launcher>> run_as_singleton();

// Ends a process that has no supervisor to report for it.
[[noreturn]] void abort_alone(const wire::Abort& abort);

}  // namespace mpid
