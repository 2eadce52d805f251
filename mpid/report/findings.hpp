#pragma once

#include <string>
#include <vector>

#include "mpid/report/profile.hpp"

namespace mpid::report {

// The three things that cost the most time, in plain words.
std::vector<std::string> find_what_matters(const Profile& profile);

}  // namespace mpid::report
