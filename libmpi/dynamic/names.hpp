// MPI's name service. Published names are visible to the whole job; without a supervisor, only to this process.
#pragma once

#include <string>
#include <string_view>

namespace mpid::dynamic {

void publish_name(std::string_view service, std::string_view port);
std::string look_up_name(std::string_view service);
void unpublish_name(std::string_view service, std::string_view port);

}  // namespace mpid::dynamic
