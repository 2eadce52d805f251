#include "libmpi/construct/communicators.hpp"

#include <algorithm>

#include "libmpi/coll/collectives.hpp"
#include "libmpi/comm/context.hpp"
#include "libmpi/p2p/processes.hpp"

namespace mpid {
namespace {

struct Choice {
  std::uint64_t colour = 0;
  std::int32_t key = 0;
  std::int32_t takes_part = 0;
};

template <class... Groups>
Ref<Communicator> child_of(const Communicator& parent, Context context, Groups&&... groups) {
  Ref<Communicator> child = make_ref<Communicator>(context, std::forward<Groups>(groups)...);
  child->error_handler = parent.error_handler;
  return child;
}

// The peers that have made the same choice, in the order of their keys.
Ref<Group> like_minded_peers(Communicator& communicator, const Choice& mine) {
  const std::vector<Choice> choices = allgather(communicator, mine);
  std::vector<int> ranks;
  for (int rank = 0; rank < communicator.peer_count(); ++rank) {
    if (choices[rank].takes_part != 0 && choices[rank].colour == mine.colour) ranks.push_back(rank);
  }
  std::ranges::stable_sort(ranks, {}, [&](int rank) { return choices[rank].key; });
  return group_including(communicator.peers(), ranks);
}

void require_subset(const Group& group, const Communicator& parent) {
  for (int rank = 0; rank < group.size(); ++rank) {
    if (!parent.group().contains(group.process(rank))) {
      fail(ErrorCode::group, "rank {} of the group is not in the communicator", rank);
    }
  }
}

// The members share no counter, so the first picks a context, and tells the others on one that each call reuses.
Ref<Communicator> agree_among(Group& group, Context meeting_place) {
  if (group.rank() == no_rank) return {};
  Context context = fresh_context();
  broadcast(*make_ref<Communicator>(mix_group(meeting_place, group), group), bytes_of(context), 0);
  return make_ref<Communicator>(context, group);
}

}  // namespace

Ref<Communicator> duplicate(Communicator& parent) {
  const Context context = parent.next_context();
  Ref<Communicator> twin = parent.is_inter() ? child_of(parent, context, parent.group(), parent.peers())
                                             : child_of(parent, context, parent.group());
  twin->topology = parent.topology;
  return twin;
}

Ref<Communicator> split(Communicator& parent, std::optional<std::uint64_t> colour, int key) {
  const Choice mine{.colour = colour.value_or(0), .key = key, .takes_part = colour ? 1 : 0};
  const Context context = mix(parent.next_context(), mine.colour);
  const Ref<Group> peers = like_minded_peers(parent, mine);
  const Ref<Group> group = parent.is_inter() ? like_minded_peers(parent.local_communicator(), mine) : peers;
  if (!colour || peers->size() == 0) return {};
  return parent.is_inter() ? child_of(parent, context, group, peers) : child_of(parent, context, group);
}

Ref<Communicator> split_by_shared_memory(Communicator& parent, bool take_part, int key) {
  if (!take_part) return split(parent, std::nullopt, key);
  ProcessIndex lowest = own_process();
  for (const Group* group : {&parent.group(), &parent.peers()}) {
    for (int rank = 0; rank < group->size(); ++rank) {
      if (const ProcessIndex process = group->process(rank); process < lowest && shares_memory(process))
        lowest = process;
    }
  }
  return split(parent, mix_process(0, lowest), key);
}

Ref<Communicator> create_subset(Communicator& parent, Group& group) {
  require_subset(group, parent);
  const bool is_member = group.rank() != no_rank;
  if (parent.is_inter()) return split(parent, is_member ? std::optional<std::uint64_t>{0} : std::nullopt, group.rank());
  const Context context = parent.next_context();
  if (!is_member) return {};
  return child_of(parent, mix_process(context, group.process(0)), group);
}

Ref<Communicator> create_among(Communicator& parent, Group& group, int tag) {
  require_subset(group, parent);
  Ref<Communicator> child = agree_among(group, mix(parent.context(Purpose::construction), tag));
  if (child) child->error_handler = parent.error_handler;
  return child;
}

Ref<Communicator> create_from_group(Group& group, std::string_view tag) { return agree_among(group, mix_text(0, tag)); }

Ref<Communicator> merge(Communicator& parent, bool high) {
  const Context context = parent.next_context();
  const bool remote_is_high = allreduce(parent, high ? 1 : 0, Combine::maximum) != 0;
  const bool we_come_first = high == remote_is_high ? parent.is_first_group() : remote_is_high;
  const Group& ours = parent.group();
  const Group& theirs = parent.peers();
  return child_of(parent, context, we_come_first ? group_union(ours, theirs) : group_union(theirs, ours));
}

}  // namespace mpid
