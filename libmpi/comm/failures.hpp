// What losses and revocations mean for a communicator. recovery/news.cpp brings them here.
//
// A lost member does not fail a collective by itself, since it may have done its part before it died. The first rank
// that misses it *breaks* the communicator's collectives from that one on, and tells all others through the lead. A
// rank that never enters the collective tells nobody, so the rest give up a little later in any case.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "libmpi/comm/communicator.hpp"
#include "mpid/base/rank_wire.hpp"

namespace mpid::comm {

// For each form of collective, a sequence number (coll/tags.hpp).
using CollectiveNumbers = std::array<std::uint32_t, 3>;
inline constexpr int collective_number_bits = 24;

struct Trouble {
  struct Member {
    transport::ProcessIndex process = 0;
    std::uint32_t loss = 0;
  };

  bool is_revoked = false;
  std::optional<CollectiveNumbers> first_broken;
  std::vector<Member> failed;  // of both groups, in the job's order
  std::size_t acknowledged = 0;
  std::size_t losses_seen = 0;
  std::int64_t due_ns = 0;  // when its collectives are given up; 0 if they have been
};

// False until this process hears of the first loss or revocation. Then each communicator can be found by its context.
inline constinit bool has_trouble = false;
const Communicator* find_by_context(p2p::Context context);
bool is_known_as_revoked(p2p::Context context);  // also if there is no such communicator

// The changes. The caller then screens the transfers that are under way.
void take_losses();
void take_interruption(const wire::Interruption& interruption);
bool give_up_overdue(std::int64_t now_ns);  // returns whether there was any
bool may_yet_give_up();

// These two tell the other members too.
void revoke(const Communicator& communicator);
void break_collectives(const Communicator& communicator, const CollectiveNumbers& first);

bool is_revoked(const Communicator& communicator);
void require_unrevoked(const Communicator& communicator);
inline bool has_failed_member(const Communicator& communicator) {
  return communicator.trouble && !communicator.trouble->failed.empty();
}
// For a window's or file's own communicator.
inline bool is_damaged(const Communicator& communicator) {
  return has_failed_member(communicator) || (communicator.trouble && communicator.trouble->first_broken);
}
ErrorCode verdict_on_collective(const Communicator& communicator, int form, std::uint32_t number);
ErrorCode verdict_on_source(const Communicator& communicator, const Group& group, int rank);

// For the constructors and the destructor.
void catch_up(Communicator& communicator);
void forget(const Communicator& communicator);

}  // namespace mpid::comm
