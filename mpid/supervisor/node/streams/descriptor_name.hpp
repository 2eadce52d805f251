// Descriptors by the names that /proc gives them. Two that lead to one pipe or terminal have the same name.
#pragma once

#include <sys/types.h>

#include <string>

namespace mpid {

// Empty if it is closed, or not ours to see. The file itself is not touched, so a dead file server does not block this.
std::string descriptor_name(pid_t pid, int descriptor);

// For a descriptor of this process, without the cost of /proc. Empty unless it is a pipe.
std::string pipe_name(int descriptor);

inline bool is_pipe_name(const std::string& name) { return name.starts_with("pipe:"); }

}  // namespace mpid
