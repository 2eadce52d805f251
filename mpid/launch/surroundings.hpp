// What a process hands to its children, and nobody else can copy: namespaces, its root, system call filters, a security
// profile, the limits of its cgroups and so on.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace mpid {

// As texts, each of which is equal for two processes that share that part. `pid` is 0 for this process. What cannot be
// read is left out.
std::vector<std::string> surroundings_of(pid_t pid);

}  // namespace mpid
