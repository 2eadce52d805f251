#include "libmpi/bootstrap/launcher.hpp"

#include <cstdlib>

#include "libmpi/bootstrap/environment.hpp"
#include "libmpi/bootstrap/pmi.hpp"
#include "libmpi/bootstrap/pmix.hpp"
#include "libmpi/bootstrap/singleton.hpp"
#include "libmpi/bootstrap/supervised.hpp"

namespace mpid::bootstrap {
namespace {

// The variable which shows that another launcher has started several processes, if one does.
const char* sign_of_another_launcher() {
  for (const char* size :
       {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", "FLUX_JOB_SIZE", "MPI_LOCALNRANKS"}) {
    if (number_in(size, 2)) return size;
  }
  for (const char* rank : {"PMIX_RANK", "PMI_RANK", "PMI_ID", "SLURM_PROCID", "PALS_RANKID"}) {
    if (number_in(rank, 1)) return rank;
  }
  // A batch script has Slurm's variables too, but is not a job step.
  const bool in_step = !number_in("SLURM_STEP_NUM_TASKS") && number_in("SLURM_STEP_ID");
  return in_step && number_in("SLURM_NTASKS", 2) ? "SLURM_NTASKS" : nullptr;
}

}  // namespace

Result<std::unique_ptr<Launcher>> Launcher::find() {
  // Another launcher may run between our supervisor and this process, as when a job script calls Hydra. The supervisor
  // removes all PMI and PMIx variables that it inherits and marks its own, so an unmarked one comes from such a
  // launcher.
  if (has_foreign_pmi_socket()) return join_pmi_launcher();
  const char* supervisor = std::getenv(wire::supervisor_variable);
  const bool has_pmix = has_foreign_pmix_server();
  if (supervisor != nullptr && !has_pmix && std::getenv("PMI_ID") == nullptr) return join_supervisor(supervisor);
  // A shell that is the only task of a step may run one singleton after another.
  const bool is_lone_task = number_in("SLURM_STEP_NUM_TASKS", 1, 1) && sign_of_another_launcher() == nullptr;
  if (has_pmix && !is_lone_task) return join_pmix_launcher();
  if (!has_pmix && std::getenv("PMI_FD") != nullptr) return join_pmi_launcher();
  if (const char* sign = sign_of_another_launcher()) {
    return make_error(
        "{} is set, so another launcher has started this program, and each of its processes would be a world of one. "
        "Start it with `mpictl submit`, or with a launcher that offers PMIx or PMI-1 (`srun --mpi=pmix`)",
        sign);
  }
  return run_as_singleton();
}

}  // namespace mpid::bootstrap
