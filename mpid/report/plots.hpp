// The plots of the profile's page, as SVG. In a large job one column or cell stands for several ranks.
#pragma once

#include <string>

#include "mpid/report/profile.hpp"

namespace mpid::report {

std::string escaped(std::string_view text);  // for HTML

std::string plot_ranks(const Profile& profile);
std::string plot_sizes(const Profile& profile);
std::string plot_traffic(const Profile& profile);

}  // namespace mpid::report
