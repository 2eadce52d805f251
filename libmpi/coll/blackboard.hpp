// Memory in which the members of a communicator on one node meet, without messages.
//
// In each turn every member writes its own notice, and then waits for those of all others. Notices alternate between
// two places: whoever has seen all of one turn knows that nobody still reads the turn before.
//
// A store to a line that another core has only read costs several times as much as one to a line that it has written.
// So a team of two has just two places, and each member writes where it has last read. Its own notice is then the
// other's to overwrite.
//
// Where many members take turns on few cores, all of that reading would add up. So only the last to come reads the
// notices. It announces the end of the turn, with a result if there is one, and the others watch only that line.
//
// Each member maps the memory until it frees the communicator.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "libmpi/coll/team.hpp"
#include "libmpi/support/current_call.hpp"
#include "libmpi/support/function_ref.hpp"
#include "libmpi/support/mapping.hpp"
#include "mpid/base/settings.hpp"

namespace mpid::coll {

class Blackboard {
 public:
  static constexpr std::uint64_t max_notice_bytes = 64 << 10;
  static constexpr std::uint64_t max_result_bytes = 4000;

  static std::uint64_t bytes_for(int members) {
    return sizeof(Announcement) + (std::uint64_t{2} * members * (sizeof(Head) + max_notice_bytes));
  }

  // Mappings are not to be had without end, and the user needs them more.
  static bool may_make_another() { return boards < max_boards; }

  Blackboard(const Team& team, p2p::Context context, Mapping memory)
      : team_(team), context_(context), memory_(std::move(memory)), slips_(team.size) {
    ++boards;
  }
  Blackboard(const Blackboard&) = delete;
  ~Blackboard() { --boards; }

  const Team& team() const { return team_; }

  // Members meet only if they give the same tag and root.
  void begin_call(int tag, int root = 0) {
    tag_ = tag;
    call_ = (static_cast<std::uint64_t>(tag) << 32) | (static_cast<std::uint64_t>(root) << 16);
  }

  // Where our next notice goes. The caller must have finished with those of the last turn.
  std::byte* draft(std::uint64_t bytes) {
    vitals->bytes_by(TransportKind::shm) += bytes;
    return text(long_turns_ + 1, team_.self, bytes);
  }
  // Posts it, and waits for the others. Fails if one of them gives another `size`, which is the caller's to choose.
  // It must settle how long the notices are.
  void take_turn(std::uint64_t size, std::uint64_t notice_bytes);
  // The same for a caller that needs no notices, but only a `result` that `work_out` makes of them, alike for all.
  void take_turn(std::uint64_t size, std::span<std::byte> result, FunctionRef<void()> work_out);
  std::byte* notice(int member, std::uint64_t bytes) { return text(long_turns_, member, bytes); }

 private:
  // It is copied in and out at one go, since a member that watches a line takes it away between any two accesses.
  struct Slip {
    std::byte short_text[48];
    std::uint64_t size;
  };
  // Processors fetch lines in pairs.
  struct alignas(128) Head {
    Slip slip;
    std::atomic<std::uint64_t> stamp;
  };
  struct alignas(128) Announcement {
    std::atomic<std::uint64_t> turn;
    std::atomic<std::uint64_t> claimed_turn;  // two members may each find that it was the last
    bool has_result;
    std::byte result[max_result_bytes];
  };

  static constexpr int max_boards = 256;
  static inline constinit int boards = 0;

  std::size_t place(std::uint64_t turn, int member) const {
    return team_.size == 2 ? (turn + member) % 2 : ((turn % 2) * team_.size) + member;
  }
  std::uint64_t stamp() const { return turn_ ^ call_; }
  Head* heads() const { return reinterpret_cast<Head*>(memory_.start()); }
  Announcement& announcement() const {
    return *reinterpret_cast<Announcement*>(heads() + (std::size_t{2} * team_.size));
  }
  std::byte* text(std::uint64_t turn, int member, std::uint64_t bytes) {
    if (bytes <= sizeof(Slip::short_text)) return slips_[member].short_text;
    return reinterpret_cast<std::byte*>(&announcement() + 1) + (place(turn, member) * max_notice_bytes);
  }
  void post(std::uint64_t size);
  bool collect_slips();
  void wait_for_slips();
  bool is_last();
  void announce(const std::span<std::byte>* result);
  void wait_for_announcement();
  void wake_others() const;
  bool sizes_agree() const;
  void finish_turn(std::uint64_t notice_bytes);
  void explain(p2p::Needs& needs) const;

  Team team_;
  p2p::Context context_;
  Mapping memory_;
  std::uint64_t turn_ = 0;
  std::uint64_t long_turns_ = 0;  // in which notices did not fit their slips. Only those swap the places
  std::vector<Slip> slips_;       // by member
  int collected_ = 0;
  int tag_ = 0;
  std::uint64_t call_ = 0;
};

}  // namespace mpid::coll
