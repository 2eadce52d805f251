#pragma once

#include <memory>

#include "libmpi/bootstrap/launcher.hpp"

namespace mpid::bootstrap {

// Joins the job of the supervisor that listens on `socket_name` (rank_wire.hpp). A rank's child runs as a singleton.
Result<std::unique_ptr<Launcher>> join_supervisor(const char* socket_name);

}  // namespace mpid::bootstrap
