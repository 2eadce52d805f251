// Keeps each job's processes together, so that all of them can be killed. This is the side that starts supervisors and
// cleans up after them; rank_enclosure.hpp is the supervisor's side.
//
// A job's cgroup has the leaves supervisor/ and ranks/. Limits apply to ranks/, so the supervisor lives to report.
// Callbacks follow the rules of loop.hpp.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "mpid/base/result.hpp"
#include "mpid/base/settings.hpp"
#include "mpid/containment/child.hpp"
#include "mpid/event/loop.hpp"

namespace mpid {

// Where one job is kept on one node. It belongs in the job's record. With neither field, a subreaper keeps the job.
struct Enclosure {
  std::string unit;    // "mpid-job-<id>.scope", under systemd
  std::string cgroup;  // the path of its folder, which the supervisor needs

  const char* kind() const { return !unit.empty() ? "scope" : !cgroup.empty() ? "cgroup" : "subreaper"; }
};

struct EnclosureRequest {
  std::string job;
  std::string description;  // for `systemctl status`
  uid_t user = 0;
  std::uint64_t memory_bytes = 0;  // 0: no limit. The start fails where a limit cannot be enforced.
  std::uint32_t max_tasks = 0;     // 0: no limit. Applied where it can be.
};

struct EnclosedSupervisor {
  Child process;
  Enclosure enclosure;
  std::string warning;  // for the log: why the enclosure is weaker than planned
};

class Containment {
 public:
  using Started = std::function<void(Result<EnclosedSupervisor>)>;

  // A cgroup v2 subtree if ours may be written, else a subreaper. For mpictl, which then needs no libsystemd.
  static std::unique_ptr<Containment> without_systemd(Loop& loop);
  // Scopes for root under systemd, else as above. For mpid.
  static std::unique_ptr<Containment> strongest(Loop& loop);

  virtual ~Containment() = default;  // leaves running jobs alone

  // Where the job will be, for the record that is written before the fork. destroy() accepts it.
  virtual Enclosure plan(const std::string& job) const = 0;

  // Forks before it returns; the child runs `body` once it is enclosed. After an error nothing is left to clean up.
  // The process may fork only through this class: under a subreaper, a child that we do not know is a dead job's
  // orphan.
  virtual void start(const EnclosureRequest& request, const ChildBody& body, Started done) = 0;

  // Kills whatever is left of a job, also one from before a restart, and removes its enclosure. Under a subreaper, kill
  // and reap the supervisor first. If a process will not die, `on_stuck` comes once, and `done` when it has gone.
  virtual void destroy(const Enclosure& enclosure, Callback on_stuck, Callback done) = 0;

  // Forks a child that belongs to no job.
  virtual Result<Child> start_helper(const ChildBody& body) = 0;

  // Keeps memory from all jobs together, where that can be enforced. Call it again after a reload.
  virtual void reserve_memory(MemoryShare reserved) = 0;

  // The CPUs that the admin allows all jobs together, sorted; empty for any. Any thread may call it, and it may block.
  virtual Result<std::vector<std::uint32_t>> allowed_cpus() const = 0;
};

}  // namespace mpid
