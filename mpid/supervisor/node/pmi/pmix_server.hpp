// The host's side of PMIx, which Open MPI speaks. OpenPMIx talks to the ranks, and asks us for what takes other nodes.
//
//   client_connected, client_finalized   begin and end a round
//   abort                                answered only once the job is being stopped
//   fence_nb                             the node's ranks of a group have all come: join their data with the others'
//   direct_modex                         fetch the data of a rank on another node
//   log                                  Open MPI 5's error messages, for the rank's standard error
//   publish, lookup, unpublish           the job's table of names, for texts
//   spawn                                ends the job, with the reason
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "mpid/base/result.hpp"
#include "mpid/supervisor/node/pmi/linked_world.hpp"

namespace mpid {

// A process can have only one.
class PmixServer {
 public:
  explicit PmixServer(LinkedWorld& world);
  ~PmixServer();

  // `nodes` as in KeepLinked.
  void start(std::vector<std::string> nodes, std::function<void(const Result<void>&)> done);
  const std::vector<std::string>& variables_of(std::size_t local_rank) const;

  void take(const protocol::Fetch& fetch);

  class Host;

 private:
  std::unique_ptr<Host> host_;
};

}  // namespace mpid
