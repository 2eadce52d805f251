// The hints that we act on. One that is malformed or out of range is ignored, and MPI_File_get_info shows what holds.
#pragma once

#include <vector>

#include "libmpi/attached/info.hpp"
#include "libmpi/comm/communicator.hpp"

namespace mpid::io {

// How collective accesses are gathered. All processes of a file have the same.
class Buffering {
 public:
  Buffering() = default;
  // Collective. `remote` says whether each system call costs a trip over the network.
  Buffering(comm::Communicator& communicator, bool remote);

  // Collective. Rank 0's hints count.
  void apply(comm::Communicator& communicator, const attached::Info& hints);
  void describe(attached::Info& hints) const;

  // For processes that have different files, so that none reads for another.
  void rule_out() { possible_ = false; }

  bool enabled() const { return possible_ && choice_.enabled != 0; }
  Count buffer_bytes() const { return choice_.buffer_bytes; }
  // Runs that are at least this long gain nothing from being gathered.
  Count long_run_bytes() const { return long_run_bytes_; }
  // The ranks that touch the file.
  std::span<const int> aggregators() const { return std::span{candidates_}.first(choice_.aggregators); }

 private:
  struct Choice {
    Count enabled = 1;
    Count buffer_bytes = 0;
    Count aggregators = 0;
  };

  Choice choice_;
  bool possible_ = true;
  Count long_run_bytes_ = 0;
  std::vector<int> candidates_;  // the first rank of each node, then the second of each, and so on
};

// From "file_perm", in octal.
unsigned permissions_for_new_file(const attached::Info& hints);

}  // namespace mpid::io
