// The sets of processes that a session offers.
#pragma once

#include <span>
#include <string_view>

#include "libmpi/comm/group.hpp"
#include "libmpi/comm/session.hpp"

namespace mpid::dynamic {

std::span<const std::string_view> process_set_names();
Ref<comm::Group> process_set(std::string_view name);  // fails for an unknown name

}  // namespace mpid::dynamic
