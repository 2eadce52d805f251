#include "libmpi/coll/blackboard.hpp"

#include <algorithm>

#include "libmpi/support/cpu.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::coll {
namespace {

bool is_throng(const Team& team) { return team.crowded && team.size > tuning.shared_coll.wake_all_max_ranks; }

}  // namespace

// Returns whether all members have posted.
inline bool Blackboard::collect_slips() {
  for (; collected_ < team_.size; ++collected_) {
    if (collected_ == team_.self) continue;
    const Head& head = heads()[place(turn_, collected_)];
    if (head.stamp.load(std::memory_order_acquire) != stamp()) return false;
    slips_[collected_] = head.slip;
  }
  return true;
}

void Blackboard::explain(p2p::Needs& needs) const {
  for (int member = collected_; member < team_.size; ++member) {
    if (member == team_.self || heads()[place(turn_, member)].stamp.load() == stamp()) continue;
    needs.list.push_back(
        {.kind = p2p::Need::Kind::meeting, .context = context_, .process = team_[member].process, .tag = tag_});
  }
}

inline void Blackboard::post(std::uint64_t size) {
  slips_[team_.self].size = size;
  Head& head = heads()[place(++turn_, team_.self)];
  head.slip = slips_[team_.self];
  head.stamp.store(stamp(), std::memory_order_release);
  collected_ = 0;
  if (team_.size > tuning.shared_coll.wake_all_max_ranks) std::atomic_thread_fence(std::memory_order_seq_cst);
}

inline void Blackboard::wake_others() const {
  for (int member = 0; member < team_.size; ++member) {
    if (member != team_.self) p2p::wake_process(team_[member].process);
  }
}

inline void Blackboard::wait_for_slips() {
  const bool wakes = team_.size <= tuning.shared_coll.wake_all_max_ranks || collect_slips();
  for (int look = 0; !team_.crowded && look < tuning.local_coll.polls_before_progress && !collect_slips(); ++look)
    cpu_relax();
  if (!collect_slips())
    p2p::wait_until([this] { return collect_slips(); }, [this](p2p::Needs& needs) { explain(needs); });
  if (wakes) wake_others();
}

// Members mostly arrive in the same order, so the search starts at the one after us, which is likeliest to be missing.
bool Blackboard::is_last() {
  for (int distance = 1; distance < team_.size; ++distance) {
    if (heads()[place(turn_, team_.around(distance))].stamp.load(std::memory_order_relaxed) != stamp()) return false;
  }
  return announcement().claimed_turn.exchange(turn_) != turn_;
}

// Nobody still reads the previous announcement, since all members have entered this round.
void Blackboard::announce(const std::span<std::byte>* result) {
  announcement().has_result = result != nullptr;
  if (result != nullptr) std::copy(result->begin(), result->end(), announcement().result);
  announcement().turn.store(turn_, std::memory_order_release);
  wake_others();
}

void Blackboard::wait_for_announcement() {
  p2p::wait_until([this] { return announcement().turn.load(std::memory_order_acquire) == turn_; },
                  [this](p2p::Needs& needs) { explain(needs); });
}

bool Blackboard::sizes_agree() const {
  return std::all_of(slips_.begin(), slips_.end(), [&](const Slip& slip) { return slip.size == slips_[0].size; });
}

inline void Blackboard::finish_turn(std::uint64_t notice_bytes) {
  const std::uint64_t size = slips_[team_.self].size;
  for (int member = 0; member < team_.size; ++member) {
    if (slips_[member].size == size) continue;
    fail(slips_[member].size > size ? ErrorCode::truncate : ErrorCode::other,
         "the counts and datatypes do not match: rank {} has {} bytes where this one has {}", member,
         slips_[member].size, size);
  }
  if (notice_bytes > sizeof(Slip::short_text)) ++long_turns_;
}

void Blackboard::take_turn(std::uint64_t size, std::uint64_t notice_bytes) {
  post(size);
  if (is_throng(team_)) {
    is_last() ? announce(nullptr) : wait_for_announcement();
    collect_slips();
  } else {
    wait_for_slips();
  }
  finish_turn(notice_bytes);
}

void Blackboard::take_turn(std::uint64_t size, std::span<std::byte> result, FunctionRef<void()> work_out) {
  if (!is_throng(team_) || result.size() > max_result_bytes) {
    take_turn(size, result.size());
    return work_out();
  }
  post(size);
  const bool last = is_last();
  if (!last) wait_for_announcement();
  if (!last && announcement().has_result) {
    std::copy_n(announcement().result, result.size(), result.begin());
    if (result.size() > sizeof(Slip::short_text)) ++long_turns_;
    return;
  }
  collect_slips();
  if (last && !sizes_agree()) announce(nullptr);
  finish_turn(result.size());
  work_out();
  if (last) announce(&result);
}

}  // namespace mpid::coll
