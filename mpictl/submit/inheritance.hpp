// What ranks get from this process, as if they were its children.
#pragma once

#include <string>

#include "mpid/base/result.hpp"
#include "mpid/protocol/job.pb.h"

namespace mpid {

protocol::Inheritance own_inheritance();
bool is_ignored(int signal);

// $PWD if that is valid, with its symbolic links: other nodes may have the link but not its target here.
Result<std::string> working_directory();
Result<std::string> absolute_path(const std::string& path);
Result<std::string> absolute_pattern(const std::string& pattern);  // in which a percent sign starts a code

// Notes which of standard output and error are terminals, and whether they are one.
void describe_own_output(protocol::StreamOptions& streams);

}  // namespace mpid
