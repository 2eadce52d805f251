#include "libmpi/coll/shared_tree.hpp"

#include <algorithm>
#include <ranges>

#include "libmpi/coll/fold.hpp"
#include "libmpi/support/cpu.hpp"
#include "libmpi/support/current_call.hpp"
#include "libmpi/support/tuning.hpp"
#include "mpid/base/job_settings.hpp"

namespace mpid::coll {

std::vector<Meeting> meetings_of(int member, int members) {
  const ReductionTree tree(members);
  std::vector<Meeting> meetings;
  if (tree.is_paired(member)) meetings.push_back({0, {member & ~1, member | 1}});
  const int leaf = tree.leaf_of(member);
  if (tree.member_at(leaf) != member) return meetings;
  const int most = tuning.shared_coll.meeting_size;
  for (int level = 1, stride = 1; stride < tree.leaves() && leaf % stride == 0; ++level, stride *= most) {
    const int width = std::min(stride * most, tree.leaves());
    Meeting& meeting = meetings.emplace_back(Meeting{level});
    for (int offset = 0; offset < width; offset += stride) {
      meeting.members.push_back(tree.member_at((leaf / width * width) + offset));
    }
  }
  return meetings;
}

std::uint64_t SharedTree::bytes_for(int members) {
  return sizeof(Slot) * members * (meetings_of(0, members).back().level + 2);
}

void SharedTree::post(Slot& slot, const std::byte* data, std::uint64_t bytes) const {
  slot.bytes = bytes;
  std::copy_n(data, bytes, slot.payload);
  slot.stamp.store(stamp(), std::memory_order_release);
  vitals->bytes_by(TransportKind::shm) += bytes;
}

void SharedTree::await(const Slot& slot, int writer) const {
  const auto has_come = [&] { return slot.stamp.load(std::memory_order_acquire) == stamp(); };
  for (int poll = 0; poll < tuning.local_coll.polls_before_progress; ++poll) {
    if (has_come()) return;
    cpu_relax();
  }
  wait_until(has_come, [&](p2p::Needs& needs) { needs.list.push_back(need_of(writer)); }, writer, writer + 1);
}

void SharedTree::allreduce(Schedule& schedule, const Team& team, const Items& items, FunctionRef<void()> at_top) {
  ++round_;
  const std::uint64_t bytes = items.count == 0 ? 0 : items.count * schedule.reduction().type->size();
  const auto take = [&](const Slot& slot, int writer) {
    await(slot, writer);
    schedule.check_size(team[writer].rank, slot.bytes, bytes);
  };
  const std::span<const Meeting> led = std::span{meetings_}.first(meetings_.size() - (team.self == 0 ? 0 : 1));
  std::byte* spare = spare_for_fold(schedule, tuning.shared_coll.meeting_size, bytes);
  const std::byte* ours = items.input;
  for (const Meeting& meeting : led) {
    for (const int member : std::span{meeting.members}.subspan(1)) take(brought_by(member), member);
    if (bytes == 0) continue;
    const auto operand_of = [&](int at) { return at == 0 ? ours : brought_by(meeting.members[at]).payload; };
    Fold(schedule.reduction().kernel, static_cast<int>(meeting.members.size()), operand_of, items.count, bytes)
        .into(items.output, spare);
    ours = items.output;
  }

  if (team.self == 0) {
    at_top();
  } else {
    const int first = meetings_.back().members.front();
    post(brought_by(team.self), ours, bytes);
    p2p::wake_process(team[first].process);
    take(result_of(meetings_.back()), first);
    std::copy_n(result_of(meetings_.back()).payload, bytes, items.output);
  }

  for (const Meeting& meeting : std::views::reverse(led)) {
    post(result_of(meeting), items.output, bytes);
    for (const int member : std::span{meeting.members}.subspan(1)) p2p::wake_process(team[member].process);
  }
}

}  // namespace mpid::coll
