#include "mpid/supervisor/node/pmi/pmi_service.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <csignal>

#include "mpid/base/text.hpp"
#include "mpid/protocol/protocol.hpp"
#include "mpid/supervisor/node/pmi/network_advice.hpp"
#include "mpid/supervisor/node/program/stand_ins.hpp"

namespace mpid {
namespace {

using protocol::MpiNeeds;

bool may_speak_pmi(const MpiNeeds& program) { return !program.on_mpid() && !program.uses_pmix(); }

bool may_speak_pmix(const MpiNeeds& program) {
  return program.uses_pmix() || program.abi() == MpiNeeds::NONE || program.abi() == MpiNeeds::BUILT_IN;
}

}  // namespace

PmiService::PmiService(const JobContext& job, std::shared_ptr<const LocalWorld> world,
                       const protocol::KeepLinked& order)
    : world_(job, std::move(world)), nodes_(order.nodes().begin(), order.nodes().end()), pmix_(world_) {}

void PmiService::open(const std::vector<MpiNeeds>& programs, const std::function<void(const Result<void>&)>& done) {
  if (const std::string folder = world_.folder();
      ::mkdir(folder.c_str(), 0700) < 0 || ::chmod(folder.c_str(), 0700) < 0)
    return done(errno_error("node {} cannot create {}", world_.job().assignment.node(), printable(folder)));
  if (std::any_of(programs.begin(), programs.end(), may_speak_pmi)) pmi_.emplace(world_);
  if (std::none_of(programs.begin(), programs.end(), may_speak_pmix)) {
    done({});
    return;
  }
  const bool required = std::any_of(programs.begin(), programs.end(), std::mem_fn(&MpiNeeds::uses_pmix));
  pmix_.start(std::move(nodes_), [this, required, done](const Result<void>& started) {
    pmix_state_ = started ? Pmix::served : Pmix::missing;
    if (started || !required) return done({});
    done(
        started.error().context("the program's own MPI needs PMIx, which node {} cannot serve with OpenPMIx 4 or later",
                                world_.job().assignment.node()));
  });
}

void PmiService::tune(Environment& environment) const {
  const LocalWorld& layout = world_.layout();
  if (layout.ranks.size() < layout.size()) advise_on_network(world_.job().address, environment);
  if (pmix_state_ == Pmix::missing && layout.size() > 1) trip_open_mpi(environment);
  if (pmix_state_ != Pmix::served) return;
  // MPICH 5 would see the variables of both PMI-1 and PMIx, and refuse to choose.
  if (!environment.get("MPIR_CVAR_PMI_VERSION")) environment.set("MPIR_CVAR_PMI_VERSION", pmi_ ? "1" : "x");
  const auto suggest = [&](std::string_view parameter, std::string_view value) {
    const std::string name = fmt::format("OMPI_MCA_{}", parameter);
    if (!environment.get(name)) environment.set(name, value);
  };
  // Open MPI 4 would look for the launchers that it knows, find none, and run each rank alone.
  suggest("schizo", "ompi");
  // Open MPI's files go into the session directory, which is removed even if the supervisor is killed.
  for (const char* parameter : {"orte_tmpdir_base", "btl_vader_backing_directory", "btl_sm_backing_directory"})
    suggest(parameter, world_.job().assignment.session_directory());
  if (layout.crowded) suggest("mpi_oversubscribe", "1");
  // Omni-Path's key for the job, which its launcher must make.
  environment.set("OMPI_MCA_orte_precondition_transports", fmt::format("{0:016x}-{0:016x}", layout.plan.id()));
}

Result<PmiService::Access> PmiService::admit(std::size_t local_rank) {
  Access access;
  if (pmix_state_ == Pmix::served) access.variables = pmix_.variables_of(local_rank);
  if (!pmi_) return access;
  Result<Fd> socket = pmi_->connect(local_rank);
  if (!socket) return socket.error();
  access.variables.push_back(fmt::format("PMI_FD={}", socket->get()));
  if (struct stat status{}; ::fstat(socket->get(), &status) == 0)
    access.variables.push_back(fmt::format("PMI_MPID_SOCKET={}", status.st_ino));  // see is_under_inner_launcher()
  access.socket = std::move(*socket);
  return access;
}

void PmiService::close_rank(protocol::RankEnded& ended) {
  if (const std::optional<std::size_t> local_rank = world_.layout().local_rank_of(ended.rank().rank());
      local_rank && pmi_) {
    pmi_->disconnect(*local_rank);
    const bool broken_pipe =
        ended.signal() == SIGPIPE || ended.exit_code() == protocol::exit_status::of_signal(SIGPIPE);
    if (broken_pipe && pmi_->has_finalized(*local_rank))
      ended.set_limit_note("MPICH 4 shuts its PMI socket in MPI_Finalize, so a rank cannot run a second program on it");
  }
  world_.close_rank(ended);
}

void PmiService::wind_down(Awaited awaited) {
  if (pmi_) pmi_->wind_down(awaited);
  world_.wind_down(awaited);
}

bool PmiService::is_in_mpi(std::uint32_t rank) const {
  const std::optional<std::size_t> local_rank = world_.layout().local_rank_of(rank);
  return local_rank && world_.in_mpi(*local_rank);
}

}  // namespace mpid
