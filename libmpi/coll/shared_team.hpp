// The processes of one node that run collectives in one piece of shared memory, and the call that they are in.
#pragma once

#include <cstdint>
#include <vector>

#include "libmpi/coll/schedule.hpp"
#include "libmpi/support/mapping.hpp"

namespace mpid::coll {

std::vector<transport::ProcessIndex> processes_of(const Team& team);

// It may outlive the communicator that it was made for, and serve others (shared_setup.hpp).
class SharedTeam {
 public:
  SharedTeam(const Team& team, Mapping memory)
      : processes_(processes_of(team)),
        team_{.group = &processes_, .size = team.size, .self = team.self, .crowded = team.crowded},
        memory_(std::move(memory)) {
    ++instances;
  }
  SharedTeam(const SharedTeam&) = delete;
  ~SharedTeam() { --instances; }

  const Team& team() const { return team_; }

  // A round completes only among members that give the same arguments.
  void begin_call(Schedule& schedule, int root = 0) {
    schedule_ = &schedule;
    call_ = context() ^ (static_cast<std::uint64_t>(schedule.tag()) << 32) ^ (static_cast<std::uint64_t>(root) << 16);
  }

  static inline constinit int instances = 0;
  bool serves_others = false;

 protected:
  // What a member writes last. It differs from round to round and from call to call.
  std::uint64_t stamp() const { return round_ ^ call_; }
  p2p::Need need_of(int member) const {
    return {.kind = p2p::Need::Kind::meeting,
            .context = context(),
            .process = team_[member].process,
            .tag = schedule_->tag()};
  }

  // Fails if the members from `first` up to `end` are no longer all there.
  void wait_until(const auto& ready, p2p::Explain explain, int first, int end) const {
    ErrorCode verdict = ErrorCode::success;
    const auto is_over = [&] {
      if (ready()) return true;
      if (comm::has_trouble) [[unlikely]]
        verdict = verdict_on(first, end);
      return verdict != ErrorCode::success;
    };
    p2p::wait_until(is_over, explain);
    if (verdict != ErrorCode::success) fail_for(verdict);
  }

  comm::Group processes_;
  Team team_;
  Mapping memory_;
  std::uint64_t round_ = 0;

 private:
  p2p::Context context() const { return schedule_->communicator().context(comm::Purpose::collective); }
  ErrorCode verdict_on(int first, int end) const;
  void fail_for(ErrorCode verdict) const;

  Schedule* schedule_ = nullptr;
  std::uint64_t call_ = 0;
};

}  // namespace mpid::coll
