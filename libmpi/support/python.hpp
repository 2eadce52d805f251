#pragma once

#include <string>

namespace mpid::inline support {

// "step (solver.py:12)", if this thread runs Python code. The caller has the engine's lock, which is let go meanwhile.
std::string current_python_line();

}  // namespace mpid::inline support
