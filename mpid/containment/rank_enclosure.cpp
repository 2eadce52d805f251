#include "mpid/containment/rank_enclosure.hpp"

#include <sys/resource.h>

#include <csignal>

#include "mpid/containment/cgroup.hpp"
#include "mpid/containment/job_cgroup.hpp"
#include "mpid/containment/kill_loop.hpp"
#include "mpid/containment/subreaper.hpp"

namespace mpid {
namespace {

std::chrono::microseconds to_duration(timeval time) {
  return std::chrono::seconds{time.tv_sec} + std::chrono::microseconds{time.tv_usec};
}

class Ranks final : public RankEnclosure {
 public:
  Ranks(Loop& loop, std::string job_cgroup, Fd leaf)
      : job_cgroup_(std::move(job_cgroup)), leaf_(std::move(leaf)), subreaper_(loop), killing_(loop) {}

  Result<Child> start(const ChildBody& body) override {
    Result<Child> child = start_child(leaf_.get(), body);
    if (child) subreaper_.note_child(child->pid);
    return child;
  }

  void signal_all(int signal) override {
    const std::vector<pid_t> pids = leaf_ ? cgroup::processes(leaf_path()) : std::vector<pid_t>{};
    if (pids.empty()) return subreaper_.signal_all(signal);
    for (const pid_t pid : pids) ::kill(pid, signal);
  }

  void kill_all(Callback when_empty) override {
    killing_.start([this] { return kill_round(); }, {}, std::move(when_empty));
  }

  Usage usage() const override {
    Usage usage = read_usage(job_cgroup_);
    rusage reaped{};
    ::getrusage(RUSAGE_CHILDREN, &reaped);
    if (!leaf_) usage.cpu_time = to_duration(reaped.ru_utime) + to_duration(reaped.ru_stime);
    if (usage.peak_memory_bytes == 0) usage.peak_memory_bytes = static_cast<std::uint64_t>(reaped.ru_maxrss) * 1024;
    return usage;
  }

 private:
  std::string leaf_path() const { return job_cgroup::ranks_leaf(job_cgroup_); }

  // The subreaper also finds a descendant that has moved to another cgroup, as `systemd-run --scope` makes it do.
  bool kill_round() {
    subreaper_.reap_orphans();
    if (!leaf_ || !cgroup::is_populated(leaf_path())) return subreaper_.kill(Subreaper::Victims::all);
    cgroup::kill(leaf_path());
    return false;
  }

  std::string job_cgroup_;
  Fd leaf_;
  Subreaper subreaper_;
  KillLoop killing_;
};

}  // namespace

Result<std::unique_ptr<RankEnclosure>> RankEnclosure::open(Loop& loop, const std::string& job_cgroup) {
  Result<Fd> leaf = job_cgroup.empty() ? Result<Fd>{Fd{}} : cgroup::open(job_cgroup::ranks_leaf(job_cgroup));
  if (!leaf) return leaf.error();
  return std::unique_ptr<RankEnclosure>{std::make_unique<Ranks>(loop, job_cgroup, std::move(*leaf))};
}

}  // namespace mpid
