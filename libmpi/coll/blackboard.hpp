// Memory in which the members of a communicator on one node meet, without messages.
//
// In each turn every member writes its own notice, and then waits for those of all others. Notices alternate between
// two places: whoever has seen all of one turn knows that nobody still reads the turn before.
//
// A store to a line that another core has only read costs several times as much as one to a line that it has written.
// So a team of two has just two places, and each member writes where it has last read. Its own notice is then the
// other's to overwrite.
//
// Each member maps the memory until it frees the communicator.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "libmpi/coll/team.hpp"
#include "libmpi/support/current_call.hpp"
#include "libmpi/support/mapping.hpp"
#include "mpid/base/settings.hpp"

namespace mpid {

class Blackboard {
 public:
  static constexpr std::uint64_t max_notice_bytes = 64 << 10;

  static std::uint64_t bytes_for(int members) { return std::uint64_t{2} * members * (sizeof(Head) + max_notice_bytes); }

  // Mappings are not to be had without end, and the user needs them more.
  static bool may_make_another() { return boards < max_boards; }

  Blackboard(const Team& team, Context context, Mapping memory)
      : team_(team), context_(context), memory_(std::move(memory)), slips_(team.size) {
    ++boards;
  }
  Blackboard(const Blackboard&) = delete;
  ~Blackboard() { --boards; }

  const Team& team() const { return team_; }

  // Where our next notice goes. The caller must have finished with those of the last turn.
  std::byte* draft(std::uint64_t bytes) {
    vitals->bytes_by(TransportKind::shm) += bytes;
    return text(long_turns_ + 1, team_.self, bytes);
  }
  // Posts it, and waits for the others. Fails if one of them gives another `size`, which is the caller's to choose.
  // It must settle how long the notices are.
  void take_turn(std::uint64_t size, std::uint64_t notice_bytes);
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
    std::atomic<std::uint64_t> turn;
  };

  static constexpr int max_boards = 256;
  static inline constinit int boards = 0;

  std::size_t place(std::uint64_t turn, int member) const {
    return team_.size == 2 ? (turn + member) % 2 : ((turn % 2) * team_.size) + member;
  }
  Head* heads() const { return reinterpret_cast<Head*>(memory_.start()); }
  std::byte* text(std::uint64_t turn, int member, std::uint64_t bytes) {
    if (bytes <= sizeof(Slip::short_text)) return slips_[member].short_text;
    return reinterpret_cast<std::byte*>(heads() + (std::size_t{2} * team_.size)) +
           (place(turn, member) * max_notice_bytes);
  }
  bool collect_slips();
  void explain(Needs& needs) const;

  Team team_;
  Context context_;
  Mapping memory_;
  std::uint64_t turn_ = 0;
  std::uint64_t long_turns_ = 0;  // in which notices did not fit their slips. Only those swap the places
  std::vector<Slip> slips_;       // by member
  int collected_ = 0;
};

}  // namespace mpid
