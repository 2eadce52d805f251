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

// The lead's.
class MpiChooser {
 public:
  void add(const protocol::WorldReport& prepared);  // each node's, for the first world
  Result<void> choose(MpiChoice setting);
  const std::optional<protocol::MpiUsed>& choice() const { return choice_; }

  // Scripts show only now what they run. The error is for a rank whose MPI is not that of the ranks before it.
  Result<void> check_joiner(const protocol::RankId& rank, const std::string& who);

  // Looks in the ranks' errors for the loader's complaint about an MPI symbol, and for a tripwire.
  void scan_errors(std::string_view errors);
  const std::string& advice() const { return advice_; }  // for a job that has failed; may be empty

 private:
  struct Joiner {
    protocol::RankId::Protocol protocol;
    std::string who;
  };

  Result<void> check_one_mpi() const;

  std::vector<protocol::MpiNeeds> programs_;
  bool has_silent_node_ = false;  // its version knows no choice
  std::optional<protocol::MpiUsed> choice_;
  std::optional<Joiner> first_joiner_;
  std::string advice_;
};

}  // namespace mpid
