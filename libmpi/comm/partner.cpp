#include "libmpi/comm/partner.hpp"

#include "libmpi/comm/communicator.hpp"

namespace mpid::comm {

std::optional<transport::ProcessIndex> partner_of(const p2p::Need& need) {
  if (need.process) return need.process;
  const Communicator* communicator = Communicator::find(need.context);
  const auto purpose = static_cast<Purpose>(need.context & purpose_mask);
  if (need.rank < 0 || communicator == nullptr || purpose == Purpose::construction) return std::nullopt;
  const bool in_own_group = purpose == Purpose::collective && (need.rank & remote_source_bit) == 0;
  const Group& group = in_own_group ? communicator->group() : communicator->peers();
  const int rank = need.rank & ~remote_source_bit;
  return rank < group.size() ? std::optional{group.process(rank)} : std::nullopt;
}

}  // namespace mpid::comm
