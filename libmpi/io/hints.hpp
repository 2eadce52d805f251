// The file hints that take effect. An invalid one is ignored; MPI_File_get_info shows the values in use.
#pragma once

#include <vector>

#include "libmpi/attached/info.hpp"
#include "libmpi/comm/communicator.hpp"

namespace mpid::io {

// The settings of two-phase I/O, which are the same on all processes of a file.
class CollectiveBuffering {
 public:
  CollectiveBuffering() = default;
  // Collective. `remote` says whether each system call costs a trip over the network.
  CollectiveBuffering(comm::Communicator& communicator, bool remote, Count stripe_bytes);

  // Collective. Only rank 0's hints are used.
  void apply(comm::Communicator& communicator, const attached::Info& hints);
  void describe(attached::Info& hints) const;

  // Turns gathering off for good. Processes that have opened different files must not read for each other.
  void disable() { possible_ = false; }

  bool enabled() const { return possible_ && choice_.enabled != 0; }
  bool is_remote() const { return remote_; }
  // Chunks start at multiples of this, so that no two aggregators write to one stripe.
  Count alignment_bytes() const;
  // What each aggregator serves in one round of an access that spans so much.
  Count chunk_bytes_for(Count range_bytes) const;
  // Runs that are at least this long gain nothing from being gathered.
  Count long_run_bytes() const;
  // The ranks that access the file on behalf of all.
  std::span<const int> aggregators() const { return std::span{candidates_}.first(choice_.aggregators); }

 private:
  struct Choice {
    Count enabled = 1;
    Count buffer_bytes = 0;
    Count aggregators = 0;
    Count stripe_bytes = 0;
  };

  Choice choice_;
  bool possible_ = true;
  bool remote_ = false;
  std::vector<int> candidates_;  // the first rank of each node, then the second of each, and so on
};

// From "file_perm", in octal.
unsigned permissions_for_new_file(const attached::Info& hints);

}  // namespace mpid::io
