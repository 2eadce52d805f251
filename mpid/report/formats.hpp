// What mpid-report writes. docs/profiling.md describes each.
#pragma once

#include <ostream>
#include <string>

#include "mpid/report/profile.hpp"

namespace mpid::report {

std::string profile_as_table(const Profile& profile);
std::string profile_as_json(const Profile& profile);
std::string profile_as_page(const Profile& profile);

void write_trace(const Job& job, std::ostream& out);
std::string describe_cut(const Job& job);  // empty if the trace has every call

std::string describe_unfreed(const Job& job);  // empty if all handles were freed

}  // namespace mpid::report
