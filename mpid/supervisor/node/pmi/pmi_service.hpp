#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mpid/supervisor/node/pmi/pmi_server.hpp"
#include "mpid/supervisor/node/pmi/pmix_server.hpp"
#include "mpid/supervisor/node/program/environment.hpp"

namespace mpid {

// What the ranks of a job that keeps its own MPI get on this node: PMI-1, PMIx, or both where we cannot tell.
class PmiService {
 public:
  // What one rank inherits.
  struct Access {
    std::vector<std::string> variables;
    Fd socket;
  };

  PmiService(const JobContext& job, std::shared_ptr<const LocalWorld> world, const protocol::KeepLinked& order);

  // Starts the servers that the programs need. `done` may be called at once.
  void open(const std::vector<protocol::MpiNeeds>& programs, const std::function<void(const Result<void>&)>& done);
  void tune(Environment& environment) const;  // adds the variables that the program's MPI needs
  Result<Access> admit(std::size_t local_rank);

  // From the lead.
  void take(const protocol::Fence& fence) { world_.take(fence); }
  void take(const protocol::Fetch& fetch) { pmix_.take(fetch); }
  bool take(const protocol::RankAnswer& answer) { return world_.take(answer); }

  void close_rank(protocol::RankEnded& ended);

  // As in WorldService.
  void wind_down(Awaited awaited);
  bool is_mpi_done() const { return world_.is_mpi_done(); }
  bool is_in_mpi(std::uint32_t rank) const;

 private:
  enum class Pmix : std::uint8_t { unwanted, missing, served };

  LinkedWorld world_;
  std::vector<std::string> nodes_;
  std::optional<PmiServer> pmi_;
  PmixServer pmix_;
  Pmix pmix_state_ = Pmix::unwanted;
};

}  // namespace mpid
