#include "mpid/supervisor/common/mpi_needs.hpp"

#include "mpid/base/text.hpp"
#include "mpid/supervisor/common/mpi_names.hpp"

namespace mpid {

using protocol::MpiNeeds;

bool names_an_mpi(const MpiNeeds& program) { return program.abi() != MpiNeeds::NONE; }

bool needs_its_own(const MpiNeeds& program) {
  return program.abi() == MpiNeeds::BUILT_IN || !program.lacking().empty();
}

std::string describe(const MpiNeeds& program) {
  const std::string name = in_quotes(program.program());
  if (!names_an_mpi(program) && program.lacking().empty()) return name + " names no MPI library";
  if (!names_an_mpi(program))
    return fmt::format("{} may need {}, which mpid lacks", name, printable(program.lacking()));
  if (program.abi() == MpiNeeds::BUILT_IN) return name + " has an MPI inside, or in a library that mpid does not know";
  if (program.on_mpid()) return name + " was built with mpid";
  const std::string built = fmt::format("{} was built for {}", name, name_of(program.abi()));
  if (program.lacking().empty()) return built;
  if (program.lacking().starts_with(gpu_support)) {
    return fmt::format("{} and may need {}, which mpid lacks", built, printable(program.lacking()));
  }
  return fmt::format("{} and needs {}, which mpid lacks", built, in_quotes(program.lacking()));
}

Result<void> check_spawned(const MpiNeeds& program, MpiChoice setting, bool job_is_linked) {
  const bool keeps_its_own =
      job_is_linked ? !program.on_mpid() : setting == MpiChoice::automatic && needs_its_own(program);
  if (!names_an_mpi(program) || !keeps_its_own) return {};
  return make_error("two MPIs cannot form one job: the parent runs on mpid's library, but {}", describe(program));
}

}  // namespace mpid
