#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "mpid/base/vitals.hpp"
#include "mpid/supervisor/common/rank_key.hpp"
#include "mpid/supervisor/node/context/local_world.hpp"

namespace mpid {

// Watches the Vitals of this node's ranks that use our library, and sends the lead a NodeActivity when that changes.
class MpiRanks {
 public:
  using Clock = std::chrono::steady_clock;

  struct Call {
    std::string name;  // empty if there was none
    bool under_way = false;
  };

  struct Rank {
    bool in_mpi() const { return vitals != nullptr; }
    std::uint64_t sleeping_wait() const { return in_mpi() ? vitals->sleeping_wait.load() : 0; }
    Call last_call() const;

    pid_t pid = 0;
    const Vitals* vitals = nullptr;
    std::function<void(const std::string& survey)> ask;
    bool owes_snapshot = false;
    bool finalizing = false;

    Call final_call;  // set once it has left MPI
    std::uint64_t wait_at_last_look = 0;
    Clock::time_point joined = Clock::now();
    Clock::time_point began_finalizing;
    std::chrono::nanoseconds waited_before_finalizing{};
  };

  explicit MpiRanks(const JobContext& job) : job_(job), timer_(job.loop) {}

  void join(RankKey key, Rank rank);
  void begin_finalizing(RankKey key);
  void leave(RankKey key);  // its vitals may go away after this
  void end(protocol::RankEnded& ended);

  Rank* find(RankKey key);
  const protocol::MpiUsage& usage() const { return usage_; }

  std::function<void(RankKey, std::string_view snapshot)> on_snapshot;

 private:
  void look();
  void account(RankKey key, const Rank& rank);

  const JobContext& job_;
  std::map<RankKey, Rank> ranks_;
  Timer timer_;
  std::string reported_activity_;
  protocol::MpiUsage usage_;
};

}  // namespace mpid
