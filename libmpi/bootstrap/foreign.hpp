#pragma once

#include <memory>

#include "libmpi/bootstrap/key_value_space.hpp"
#include "libmpi/bootstrap/launcher.hpp"

namespace mpid::bootstrap {

// Joins a world that another launcher has started. The settings are those of MPID_SET_*.
Result<std::unique_ptr<Launcher>> join_foreign_world(std::unique_ptr<KeyValueSpace> space, ForeignWorld world);

}  // namespace mpid::bootstrap
