// Groups of the cgroup v2 hierarchy, each known by the path of its folder.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"

namespace mpid::cgroup {

// The group of a process, or of this one if `pid` is 0. It fails where no cgroup2 mount shows that group.
Result<std::string> of_process(pid_t pid);

std::vector<std::string> subgroups(const std::string& group);

Result<Fd> open(const std::string& group);

// The number in a file, or after `key` in a file of keys and numbers. 0 if there is none, or if it is "max".
std::uint64_t read_number(const std::string& group, const char* file, std::string_view key = {});

// These include the groups below. A group that is absent counts as empty.
bool is_populated(const std::string& group);
std::vector<pid_t> processes(const std::string& group);
void kill(const std::string& group);
Result<void> remove(const std::string& group);

}  // namespace mpid::cgroup
