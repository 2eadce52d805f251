// How a process without a supervisor spawns: each new world is a job of its own, under an `mpictl submit` that is our
// child. The kernel signals that child when we die, which ends its job and leaves nothing behind.
#pragma once

#include <atomic>
#include <memory>

#include "mpid/base/fd.hpp"
#include "mpid/base/rank_wire.hpp"

namespace mpid::dynamic {

struct OwnJob {
  Fd ended;                     // becomes readable when the job has ended
  std::atomic<int> status = 0;  // mpictl's exit status, once it has ended
};

std::shared_ptr<OwnJob> submit_own_job(const wire::Spawn& request);

void wait_for_own_jobs();

}  // namespace mpid::dynamic
