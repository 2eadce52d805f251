// What a new child of mpid or mpictl does before it executes a program. These make only system calls.
#pragma once

#include <csignal>
#include <string>

#include "mpid/launch/identity.hpp"

namespace mpid {

inline constexpr const char* plain_path = "PATH=/usr/local/bin:/usr/bin:/bin";

void close_descriptors_from(int first);
void reset_signals();
bool become(const Identity& identity);

// Exits with a status that describe_exit() explains, if the program cannot be run.
[[noreturn]] void execute(const char* const* arguments, const char* const* environment);

// For the parent: "exited with status 3", "was killed by SIGKILL" or the like.
std::string describe_exit(const siginfo_t& exit, const std::string& program);

}  // namespace mpid
