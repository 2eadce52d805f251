// Barriers and short allreduces through shared memory, for the members on a node of many cores, or on one of several.
//
// The members meet in small groups, the first of each group goes on to a meeting of the next level, and the result
// comes back the same way. So each cache line has few users. Consecutive ranks are bound to neighbouring cores, so only
// the top meeting spans the node. The groups are subtrees of reduction_tree.hpp, and keep its order.
//
// Each member has a slot for what it brings, and one on each level for what it hands back. A slot is never written
// while it is read: a member brings something only after the last round's result has reached it.
#pragma once

#include <atomic>
#include <vector>

#include "libmpi/coll/plans.hpp"
#include "libmpi/coll/shared_team.hpp"

namespace mpid::coll {

struct Meeting {
  int level = 0;
  std::vector<int> members;  // a power of two of them
};

// Those that a member takes part in, from the bottom up. It is the first in all but the last.
std::vector<Meeting> meetings_of(int member, int members);

class SharedTree : public SharedTeam {
 public:
  static constexpr std::uint64_t max_bytes = 496;
  static std::uint64_t bytes_for(int members);

  SharedTree(const Team& team, Mapping memory)
      : SharedTeam(team, std::move(memory)), meetings_(meetings_of(team.self, team.size)) {}

  // Member 0 calls `at_top` when its output holds the team's result. All then get what it has left there. A barrier has
  // no items; others need a reduction with a kernel. `team` is ours, as the schedule's communicator numbers it.
  void allreduce(Schedule& schedule, const Team& team, const Items& items, FunctionRef<void()> at_top);

 private:
  struct alignas(128) Slot {
    std::atomic<std::uint64_t> stamp;
    std::uint64_t bytes;
    std::byte payload[max_bytes];
  };

  Slot& brought_by(int member) const { return reinterpret_cast<Slot*>(memory_.start())[member]; }
  Slot& result_of(const Meeting& meeting) const {
    return brought_by(((meeting.level + 1) * team_.size) + meeting.members.front());
  }
  void post(Slot& slot, const std::byte* data, std::uint64_t bytes) const;
  void await(const Slot& slot, int writer) const;

  std::vector<Meeting> meetings_;
};

}  // namespace mpid::coll
