#pragma once

#include <memory>

#include "libmpi/bootstrap/launcher.hpp"

namespace mpid::bootstrap {

// Whether the environment names a PMIx server that is not our own supervisor.
bool has_foreign_pmix_server();

// Joins the world of a launcher that serves PMIx, such as Slurm and Open MPI's mpirun. It loads OpenPMIx.
Result<std::unique_ptr<Launcher>> join_pmix_launcher();

}  // namespace mpid::bootstrap
