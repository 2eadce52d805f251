// Agreement among a communicator's surviving members, and the shrinking that rests on it. Both work on one that is
// revoked.
//
// While no member is lost, the members combine their bits and then meet in a barrier. Whoever passes that returns the
// result, and then all have it. A member that a loss interrupts turns to the job's lead instead:
//
//   - If it has the result, the lead takes that at once, for another may have returned it.
//   - If not, nobody can pass the barrier, so all survivors come to the lead. It combines their bits.
//
// So no member has to answer for an agreement that it has left.
#pragma once

#include <cstdint>

#include "libmpi/comm/communicator.hpp"
#include "mpid/base/rank_wire.hpp"

namespace mpid::recovery {

// `flag` becomes the bitwise AND over the peers. If a member has failed that not all had acknowledged, all survivors
// get that result and ErrorCode::proc_failed.
void agree(comm::Communicator& communicator, int& flag);
Ref<p2p::Request> start_agreement(comm::Communicator& communicator, int& flag);

// The new communicator may be used once the request is done.
struct Shrinking {
  Ref<comm::Communicator> communicator;
  Ref<p2p::Request> request;
};
Shrinking start_shrinking(comm::Communicator& communicator);

// The first so many failed members, in the order that all members see.
Ref<comm::Group> failed_members(const comm::Communicator& communicator, std::size_t most = SIZE_MAX);
// Acknowledges the first so many of those, and returns how many are by now.
std::size_t acknowledge_failures(comm::Communicator& communicator, std::size_t count);

void take_decision(const wire::Decision& decision);

}  // namespace mpid::recovery
