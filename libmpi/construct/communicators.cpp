#include "libmpi/construct/communicators.hpp"

#include <algorithm>

#include "libmpi/coll/collectives.hpp"
#include "libmpi/comm/context.hpp"
#include "libmpi/comm/failures.hpp"
#include "libmpi/p2p/losses.hpp"
#include "libmpi/p2p/processes.hpp"

namespace mpid::construct {
namespace {

struct SplitArgs {
  std::uint64_t colour = 0;
  std::int32_t key = 0;
  std::int32_t takes_part = 0;
};

template <class... Groups>
Ref<comm::Communicator> child_of(const comm::Communicator& parent, p2p::Context context, Groups&&... groups) {
  Ref<comm::Communicator> child = make_ref<comm::Communicator>(context, std::forward<Groups>(groups)...);
  child->descends_from_world = parent.descends_from_world && !child->is_inter();
  child->error_handler = parent.error_handler;
  return child;
}

// The peers that have given the same colour, in the order of their keys.
Ref<comm::Group> peers_with_colour(comm::Communicator& communicator, const SplitArgs& mine) {
  const std::vector<SplitArgs> choices = coll::allgather(communicator, mine);
  std::vector<int> ranks;
  for (int rank = 0; rank < communicator.peer_count(); ++rank) {
    if (choices[rank].takes_part != 0 && choices[rank].colour == mine.colour) ranks.push_back(rank);
  }
  std::ranges::stable_sort(ranks, {}, [&](int rank) { return choices[rank].key; });
  return comm::group_including(communicator.peers(), ranks);
}

void require_subset(const comm::Group& group, const comm::Communicator& parent) {
  for (int rank = 0; rank < group.size(); ++rank) {
    if (!parent.group().contains(group.process(rank))) {
      fail(ErrorCode::group, "rank {} of the group is not in the communicator", rank);
    }
  }
}

// The members have no common counter to derive a context from. So the first member picks a fresh one, and broadcasts it
// on a temporary communicator whose context all can compute.
Ref<comm::Communicator> agree_among(comm::Group& group, p2p::Context setup_context,
                                    const comm::Communicator* parent = nullptr) {
  if (group.rank() == comm::no_rank) return {};
  p2p::Context context = comm::fresh_context();
  const auto setup = make_ref<comm::Communicator>(comm::mix_group(setup_context, group), group);
  setup->governor = parent;
  coll::broadcast(*setup, bytes_of(context), 0);
  return make_ref<comm::Communicator>(context, group);
}

}  // namespace

void meet_if_ranks_may_fail(comm::Communicator& parent) {
  p2p::outlives_losses() ? coll::barrier(parent) : comm::require_unrevoked(parent);
}

Ref<comm::Communicator> duplicate(comm::Communicator& parent) {
  const p2p::Context context = parent.next_context();
  Ref<comm::Communicator> child = parent.is_inter() ? child_of(parent, context, parent.group(), parent.peers())
                                                    : child_of(parent, context, parent.group());
  child->topology = parent.topology;
  return child;
}

Ref<comm::Communicator> duplicate_for_setup(comm::Communicator& parent) {
  meet_if_ranks_may_fail(parent);
  Ref<comm::Communicator> child = duplicate(parent);
  child->governor = &parent;
  return child;
}

Ref<comm::Communicator> split(comm::Communicator& parent, std::optional<std::uint64_t> colour, int key) {
  const SplitArgs mine{.colour = colour.value_or(0), .key = key, .takes_part = colour ? 1 : 0};
  const p2p::Context context = comm::mix(parent.next_context(), mine.colour);
  const Ref<comm::Group> peers = peers_with_colour(parent, mine);
  const Ref<comm::Group> group = parent.is_inter() ? peers_with_colour(parent.local_communicator(), mine) : peers;
  if (!colour || peers->size() == 0) return {};
  return parent.is_inter() ? child_of(parent, context, group, peers) : child_of(parent, context, group);
}

Ref<comm::Communicator> split_by_shared_memory(comm::Communicator& parent, bool take_part, int key) {
  if (!take_part) return split(parent, std::nullopt, key);
  transport::ProcessIndex lowest = p2p::own_process();
  for (const comm::Group* group : {&parent.group(), &parent.peers()}) {
    for (int rank = 0; rank < group->size(); ++rank) {
      if (const transport::ProcessIndex process = group->process(rank); process < lowest && p2p::shares_memory(process))
        lowest = process;
    }
  }
  return split(parent, comm::mix_process(0, lowest), key);
}

Ref<comm::Communicator> create_subset(comm::Communicator& parent, comm::Group& group) {
  require_subset(group, parent);
  const bool is_member = group.rank() != comm::no_rank;
  if (parent.is_inter()) return split(parent, is_member ? std::optional<std::uint64_t>{0} : std::nullopt, group.rank());
  meet_if_ranks_may_fail(parent);
  const p2p::Context context = parent.next_context();
  if (!is_member) return {};
  return child_of(parent, comm::mix_process(context, group.process(0)), group);
}

Ref<comm::Communicator> create_among(comm::Communicator& parent, comm::Group& group, int tag) {
  require_subset(group, parent);
  Ref<comm::Communicator> child =
      agree_among(group, comm::mix(parent.context(comm::Purpose::construction), tag), &parent);
  if (child) child->error_handler = parent.error_handler;
  return child;
}

Ref<comm::Communicator> create_from_group(comm::Group& group, std::string_view tag) {
  return agree_among(group, comm::mix_text(0, tag));
}

Ref<comm::Communicator> merge(comm::Communicator& parent, bool high) {
  const p2p::Context context = parent.next_context();
  const bool remote_is_high = coll::allreduce(parent, high ? 1 : 0, coll::Combine::maximum) != 0;
  const bool we_come_first = high == remote_is_high ? parent.is_first_group() : remote_is_high;
  const comm::Group& ours = parent.group();
  const comm::Group& theirs = parent.peers();
  return child_of(parent, context, we_come_first ? comm::group_union(ours, theirs) : comm::group_union(theirs, ours));
}

}  // namespace mpid::construct
