// Which MPI a job runs on: ours, or the one that its programs were linked with. It is the same for all of them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mpid/base/result.hpp"
#include "mpid/base/settings.hpp"
#include "mpid/protocol/link.pb.h"

namespace mpid {

class MpiChooser {
 public:
  void add(const protocol::WorldReport& prepared);  // each node's report on the first world
  Result<void> choose(MpiChoice setting);
  const std::optional<protocol::MpiUsed>& choice() const { return choice_; }

  // The MPI that a script runs is known only at MPI_Init. Fails for a rank whose MPI differs from that of earlier
  // ranks.
  Result<void> check_joiner(const protocol::RankId& rank, const std::string& who);

  // Searches the ranks' standard error for a missing MPI symbol or a tripwire (mpi_needs.hpp), and sets advice().
  void scan_errors(std::string_view errors);
  const std::string& advice() const { return advice_; }  // for a job that has failed; may be empty

 private:
  struct Joiner {
    protocol::RankId::Protocol protocol;
    std::string who;
  };

  Result<void> check_one_mpi() const;

  std::vector<protocol::MpiNeeds> programs_;
  bool has_silent_node_ = false;  // a node's version is too old to report MpiNeeds
  std::optional<protocol::MpiUsed> choice_;
  std::optional<Joiner> first_joiner_;
  std::string advice_;
};

}  // namespace mpid
