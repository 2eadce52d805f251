#pragma once

#include "mpid/base/fd.hpp"

namespace mpid {

// Copies the terminal on standard input to `pipe` until either ends, reading only while we are in the foreground.
// It blocks, and its thread must have SIGTTIN and SIGPIPE blocked.
void copy_terminal_input(Fd pipe);

}  // namespace mpid
