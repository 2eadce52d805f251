// A port's name, mpid://ADDRESS:PORT/SECRET, is the endpoint of its listener. Whoever knows it may connect.
#pragma once

#include <string>
#include <string_view>

#include "libmpi/transport/process_id.hpp"

namespace mpid::dynamic {

std::string port_name(const transport::EndpointAddress& endpoint);

// Blanks and line ends around the name are ignored, since names are often passed through files.
transport::EndpointAddress parse_port_name(std::string_view name);

}  // namespace mpid::dynamic
