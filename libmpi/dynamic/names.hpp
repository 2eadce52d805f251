// Ports published under the names of services. The whole job sees them; without a supervisor, this process alone.
#pragma once

#include <string>
#include <string_view>

namespace mpid::dynamic {

void publish_name(std::string_view service, std::string_view port);
std::string look_up_name(std::string_view service);
void unpublish_name(std::string_view service, std::string_view port);

}  // namespace mpid::dynamic
