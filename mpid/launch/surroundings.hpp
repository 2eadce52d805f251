// A process's surroundings are what only its children can inherit: namespaces, its root, system call filters, a
// security profile, the limits of its cgroups and so on.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace mpid {

// One text for each of these, equal for two processes that share it. `pid` is 0 for this process. What cannot be read
// is left out.
std::vector<std::string> surroundings_of(pid_t pid);
// The cgroups are apart, because their names depend on the reader's namespace. So one process must read all.
std::vector<std::string> limiting_cgroups_of(pid_t pid);

}  // namespace mpid
