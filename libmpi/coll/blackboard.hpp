// Shared memory through which the members of a communicator on one node run collectives without messages.
//
// In each round every member writes its payload into a slot, and then waits until all others have written theirs. Each
// member alternates between two slots: once it has seen all payloads of a round, nobody still reads the round before.
//
// A store to a cache line that another core has only read costs several times as much as a store to one that it has
// written. So a team of two has just two slots in all, and each member writes the slot that it has last read. The other
// member may then overwrite the payload that this one has posted.
//
// Where many members share few cores, reading all slots on all members costs too much. There only the last member to
// arrive reads them. It announces the end of the round, with the result if there is one, and the others poll only the
// announcement.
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

  // The kernel limits the mappings of a process, so most of them are left to the program.
  static bool may_make_another() { return boards < max_boards; }

  Blackboard(const Team& team, p2p::Context context, Mapping memory)
      : team_(team), context_(context), memory_(std::move(memory)), slips_(team.size) {
    ++boards;
  }
  Blackboard(const Blackboard&) = delete;
  ~Blackboard() { --boards; }

  const Team& team() const { return team_; }

  // A round completes only among members that give the same tag and root.
  void begin_call(int tag, int root = 0) {
    tag_ = tag;
    call_ = (static_cast<std::uint64_t>(tag) << 32) | (static_cast<std::uint64_t>(root) << 16);
  }

  // Where to write our next payload. The caller must have finished reading the payloads of the last round.
  std::byte* draft(std::uint64_t bytes) {
    vitals->bytes_by(TransportKind::shm) += bytes;
    return text(long_turns_ + 1, team_.self, bytes);
  }
  // Posts our payload and waits for all others. Fails if a member gives another `size`. The caller chooses what `size`
  // measures, but equal sizes must imply equal `payload_bytes`.
  void take_turn(std::uint64_t size, std::uint64_t notice_bytes);
  // The same for a caller that needs only a `result`, which `compute` derives from the payloads and is equal on all
  // members.
  void take_turn(std::uint64_t size, std::span<std::byte> result, FunctionRef<void()> work_out);
  std::byte* notice(int member, std::uint64_t bytes) { return text(long_turns_, member, bytes); }

 private:
  // A header is copied in and out as a whole, since a polling member takes the cache line away between any two
  // accesses.
  struct Slip {
    std::byte short_text[48];
    std::uint64_t size;
  };
  // Aligned to two cache lines, because processors fetch lines in pairs.
  struct alignas(128) Head {
    Slip slip;
    std::atomic<std::uint64_t> stamp;
  };
  struct alignas(128) Announcement {
    std::atomic<std::uint64_t> turn;
    std::atomic<std::uint64_t> claimed_turn;  // breaks the tie if two members both find that they came last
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
  std::uint64_t long_turns_ = 0;  // rounds whose payloads did not fit the header; only these switch buffers
  std::vector<Slip> slips_;       // by member
  int collected_ = 0;
  int tag_ = 0;
  std::uint64_t call_ = 0;
};

}  // namespace mpid::coll
