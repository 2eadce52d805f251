// How the processes of a collective file call come to the same outcome.
#pragma once

#include <optional>

#include "libmpi/comm/communicator.hpp"
#include "libmpi/support/function_ref.hpp"

namespace mpid::io {

// The first thing that went wrong in this process, kept while it goes on to play its part for the others.
class Outcome {
 public:
  // Does nothing after a failure.
  void attempt(FunctionRef<void()> step);

  // To be combined with those of the others by their maximum.
  std::int64_t vote(int rank) const;
  // Throws our own error, or else one that names a process which had one.
  void throw_if_failed(std::int64_t combined_votes) const;

 private:
  std::optional<MpiError> error_;
};

// If `step` fails anywhere, this fails everywhere. No process returns before all have done it.
void agree_on(comm::Communicator& communicator, FunctionRef<void()> step);

void require_same(comm::Communicator& communicator, Count value, const char* what);

}  // namespace mpid::io
