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
// arrive reads them. It announces the end of the round, and any result, in one line that the others poll.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "libmpi/coll/shared_team.hpp"
#include "libmpi/support/current_call.hpp"
#include "libmpi/support/function_ref.hpp"
#include "mpid/base/job_settings.hpp"

namespace mpid::coll {

class SharedSlots : public SharedTeam {
 public:
  static constexpr std::uint64_t max_payload_bytes = 64 << 10;
  static constexpr std::uint64_t max_result_bytes = 4000;

  static std::uint64_t bytes_for(int members) {
    return sizeof(Announcement) + (std::uint64_t{2} * members * (sizeof(Slot) + max_payload_bytes));
  }

  SharedSlots(const Team& team, Mapping memory) : SharedTeam(team, std::move(memory)), headers_(team.size) {}

  // Where to write our next payload. The caller must have finished reading the payloads of the last round.
  std::byte* next_payload(std::uint64_t bytes) {
    vitals->bytes_by(TransportKind::shm) += bytes;
    return payload(long_rounds_ + 1, team_.self, bytes);
  }
  // Posts our payload and waits for all others. Fails if a member gives another `size`. The caller chooses what `size`
  // measures, but equal sizes must imply equal `payload_bytes`.
  // Returns false if a member has declined.
  bool exchange(std::uint64_t size, std::uint64_t payload_bytes);
  // In place of a collective's first exchange, for a member whose data is better sent in messages. Then all do that.
  void decline() { exchange(declined, 0); }
  // The same for a caller that needs only a `result` that is equal on all members. `compute` makes it of the payloads.
  void exchange(std::uint64_t size, std::span<std::byte> result, FunctionRef<void()> compute);
  std::byte* payload_of(int member, std::uint64_t bytes) { return payload(long_rounds_, member, bytes); }

 private:
  static constexpr std::uint64_t declined = ~std::uint64_t{0};  // as a size

  // A header is copied as a whole, since a polling member takes the cache line away between any two accesses.
  struct Header {
    std::byte short_payload[48];
    std::uint64_t size;
  };
  // Aligned to two cache lines, because processors fetch lines in pairs.
  struct alignas(128) Slot {
    Header header;
    std::atomic<std::uint64_t> stamp;
  };
  struct alignas(128) Announcement {
    std::atomic<std::uint64_t> round;
    std::atomic<std::uint64_t> claimed_round;  // breaks the tie if two members both find that they came last
    bool has_result;
    std::byte result[max_result_bytes];
  };

  std::size_t slot_index(std::uint64_t round, int member) const {
    return team_.size == 2 ? (round + member) % 2 : ((round % 2) * team_.size) + member;
  }
  Slot* slots() const { return reinterpret_cast<Slot*>(memory_.start()); }
  Announcement& announcement() const {
    return *reinterpret_cast<Announcement*>(slots() + (std::size_t{2} * team_.size));
  }
  std::byte* payload(std::uint64_t round, int member, std::uint64_t bytes) {
    if (bytes <= sizeof(Header::short_payload)) return headers_[member].short_payload;
    return reinterpret_cast<std::byte*>(&announcement() + 1) + (slot_index(round, member) * max_payload_bytes);
  }
  void post(std::uint64_t size);
  bool collect_headers();
  void wait_for_headers();
  bool is_last();
  void announce(const std::span<std::byte>* result);
  void wait_for_announcement();
  void wake_others() const;
  bool sizes_agree() const;
  bool has_any_declined() const;
  bool finish_round(std::uint64_t payload_bytes);
  void explain(p2p::Needs& needs) const;

  std::uint64_t long_rounds_ = 0;  // rounds whose payloads did not fit the header; only these switch buffers
  std::vector<Header> headers_;    // by member
  int collected_ = 0;
};

}  // namespace mpid::coll
