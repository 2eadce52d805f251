// How the processes of a collective file call come to the same outcome.
#pragma once

#include <optional>

#include "libmpi/comm/communicator.hpp"
#include "libmpi/support/function_ref.hpp"

namespace mpid::io {

// This process's first error in a collective call. It is stored, so that the process can still take part in the rest.
class Outcome {
 public:
  // Does nothing after a failure.
  void attempt(FunctionRef<void()> step);

  // The value to reduce with the maximum over all processes.
  std::int64_t vote(int rank) const;
  // Throws our own error, or else one that names a process which had one.
  void throw_if_failed(std::int64_t combined_votes) const;

 private:
  std::optional<MpiError> error_;
};

// If `step` fails on any process, this fails on all. No process returns before all have run it.
void agree_on(comm::Communicator& communicator, FunctionRef<void()> step);

void require_same(comm::Communicator& communicator, Count value, const char* what);

}  // namespace mpid::io
