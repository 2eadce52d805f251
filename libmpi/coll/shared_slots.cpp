#include "libmpi/coll/shared_slots.hpp"

#include <algorithm>

#include "libmpi/support/cpu.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::coll {
namespace {

bool uses_announcement(const Team& team) { return team.crowded && team.size > tuning.shared_coll.wake_all_max_ranks; }

// Only a member with long data declines, and a result is short.
[[noreturn]] void fail_for_long_data() {
  fail(ErrorCode::truncate, "the counts and datatypes do not match: another rank has more bytes than this one");
}

}  // namespace

// Returns whether all members have posted.
inline bool SharedSlots::collect_headers() {
  for (; collected_ < team_.size; ++collected_) {
    if (collected_ == team_.self) continue;
    const Slot& slot = slots()[slot_index(round_, collected_)];
    if (slot.stamp.load(std::memory_order_acquire) != stamp()) return false;
    headers_[collected_] = slot.header;
  }
  return true;
}

void SharedSlots::explain(p2p::Needs& needs) const {
  for (int member = collected_; member < team_.size; ++member) {
    if (member == team_.self || slots()[slot_index(round_, member)].stamp.load() == stamp()) continue;
    needs.list.push_back(need_of(member));
  }
}

inline void SharedSlots::post(std::uint64_t size) {
  headers_[team_.self].size = size;
  Slot& slot = slots()[slot_index(++round_, team_.self)];
  slot.header = headers_[team_.self];
  slot.stamp.store(stamp(), std::memory_order_release);
  collected_ = 0;
  if (team_.size > tuning.shared_coll.wake_all_max_ranks) std::atomic_thread_fence(std::memory_order_seq_cst);
}

inline void SharedSlots::wake_others() const {
  for (int member = 0; member < team_.size; ++member) {
    if (member != team_.self) p2p::wake_process(team_[member].process);
  }
}

inline void SharedSlots::wait_for_headers() {
  const bool wakes = team_.size <= tuning.shared_coll.wake_all_max_ranks || collect_headers();
  for (int poll = 0; !team_.crowded && poll < tuning.local_coll.polls_before_progress && !collect_headers(); ++poll)
    cpu_relax();
  if (!collect_headers())
    wait_until([this] { return collect_headers(); }, [this](p2p::Needs& needs) { explain(needs); }, 0, team_.size);
  if (wakes) wake_others();
}

// Members mostly arrive in the same order, so the search starts at the one after us, which is likeliest to be missing.
bool SharedSlots::is_last() {
  for (int distance = 1; distance < team_.size; ++distance) {
    if (slots()[slot_index(round_, team_.around(distance))].stamp.load(std::memory_order_relaxed) != stamp())
      return false;
  }
  return announcement().claimed_round.exchange(round_) != round_;
}

// Nobody still reads the previous announcement, since all members have entered this round.
void SharedSlots::announce(const std::span<std::byte>* result) {
  announcement().has_result = result != nullptr;
  if (result != nullptr) std::copy(result->begin(), result->end(), announcement().result);
  announcement().round.store(round_, std::memory_order_release);
  wake_others();
}

void SharedSlots::wait_for_announcement() {
  wait_until([this] { return announcement().round.load(std::memory_order_acquire) == round_; },
             [this](p2p::Needs& needs) { explain(needs); }, 0, team_.size);
}

bool SharedSlots::sizes_agree() const {
  return std::all_of(headers_.begin(), headers_.end(),
                     [&](const Header& header) { return header.size == headers_[0].size; });
}

bool SharedSlots::has_any_declined() const {
  return std::ranges::find(headers_, declined, &Header::size) != headers_.end();
}

inline bool SharedSlots::finish_round(std::uint64_t payload_bytes) {
  const std::uint64_t size = headers_[team_.self].size;
  for (int member = 0; member < team_.size; ++member) {
    if (headers_[member].size == size) continue;
    if (has_any_declined()) return false;
    fail(headers_[member].size > size ? ErrorCode::truncate : ErrorCode::other,
         "the counts and datatypes do not match: rank {} has {} bytes where this one has {}", member,
         headers_[member].size, size);
  }
  if (payload_bytes > sizeof(Header::short_payload)) ++long_rounds_;
  return true;
}

bool SharedSlots::exchange(std::uint64_t size, std::uint64_t payload_bytes) {
  post(size);
  if (uses_announcement(team_)) {
    is_last() ? announce(nullptr) : wait_for_announcement();
    collect_headers();
  } else {
    wait_for_headers();
  }
  return finish_round(payload_bytes);
}

void SharedSlots::exchange(std::uint64_t size, std::span<std::byte> result, FunctionRef<void()> compute) {
  if (!uses_announcement(team_) || result.size() > max_result_bytes) {
    if (!exchange(size, result.size())) fail_for_long_data();
    return compute();
  }
  post(size);
  const bool last = is_last();
  if (!last) wait_for_announcement();
  if (!last && announcement().has_result) {
    std::copy_n(announcement().result, result.size(), result.begin());
    if (result.size() > sizeof(Header::short_payload)) ++long_rounds_;
    return;
  }
  collect_headers();
  if (last && !sizes_agree()) announce(nullptr);
  if (!finish_round(result.size())) fail_for_long_data();
  compute();
  if (last) announce(&result);
}

}  // namespace mpid::coll
