#include "libmpi/coll/blackboard.hpp"

#include "libmpi/support/cpu.hpp"

namespace mpid {
namespace {

// Up to here it costs less for all members to wake all others than to find out who was last.
constexpr int few_members = 4;
// A member with a core of its own looks this often before it also makes progress, which would delay its next look.
constexpr int quick_looks = 32;

}  // namespace

// Returns whether all are there.
inline bool Blackboard::collect_slips() {
  for (; collected_ < team_.size; ++collected_) {
    if (collected_ == team_.self) continue;
    const Head& head = heads()[place(turn_, collected_)];
    if (head.turn.load(std::memory_order_acquire) != turn_) return false;
    slips_[collected_] = head.slip;
  }
  return true;
}

void Blackboard::explain(Needs& needs) const {
  for (int member = collected_; member < team_.size; ++member) {
    if (member == team_.self || heads()[place(turn_, member)].turn.load() == turn_) continue;
    needs.list.push_back({.kind = Need::Kind::meeting, .context = context_, .process = team_[member].process});
  }
}

void Blackboard::take_turn(std::uint64_t size, std::uint64_t notice_bytes) {
  slips_[team_.self].size = size;
  Head& head = heads()[place(++turn_, team_.self)];
  head.slip = slips_[team_.self];
  head.turn.store(turn_, std::memory_order_release);
  collected_ = 0;

  bool wakes = true;
  if (team_.size > few_members) {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    wakes = collect_slips();
  }
  for (int look = 0; !team_.crowded && look < quick_looks && !collect_slips(); ++look) cpu_relax();
  if (!collect_slips()) wait_until([this] { return collect_slips(); }, [this](Needs& needs) { explain(needs); });

  for (int member = 0; wakes && member < team_.size; ++member) {
    if (member != team_.self) wake_process(team_[member].process);
  }
  for (int member = 0; member < team_.size; ++member) {
    if (slips_[member].size == size) continue;
    fail(slips_[member].size > size ? ErrorCode::truncate : ErrorCode::other,
         "the counts and datatypes do not match: rank {} has {} bytes where this one has {}", member,
         slips_[member].size, size);
  }
  if (notice_bytes > sizeof(Slip::short_text)) ++long_turns_;
}

}  // namespace mpid
