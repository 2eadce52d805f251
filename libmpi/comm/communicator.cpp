#include "libmpi/comm/communicator.hpp"

#include <algorithm>

#include "libmpi/attached/predefined.hpp"
#include "libmpi/comm/context.hpp"
#include "libmpi/comm/failures.hpp"
#include "libmpi/p2p/processes.hpp"
#include "libmpi/support/handles.hpp"

namespace mpid::comm {
namespace {

void for_each_member_if_foreign(const Group& group, void (*visit)(transport::ProcessIndex)) {
  if (!group.spans_worlds()) return;
  for (int rank = 0; rank < group.size(); ++rank) visit(group.process(rank));
}

}  // namespace

Communicator::Communicator(p2p::Context context, Ref<Group> group)
    : attached::ErrorTarget(object_kind),
      context_(context & ~purpose_mask),
      rank_(group->rank()),
      size_(group->size()),
      peer_count_(size_),
      group_(std::move(group)),
      peers_(group_) {
  all.push_back(*this);
  if (has_trouble) catch_up(*this);
  for_each_member_if_foreign(*peers_, p2p::hold_process);
}

Communicator::Communicator(p2p::Context context, Ref<Group> group, Ref<Group> remote_group)
    : attached::ErrorTarget(object_kind),
      context_(context & ~purpose_mask),
      rank_(group->rank()),
      size_(group->size()),
      peer_count_(remote_group->size()),
      group_(std::move(group)),
      peers_(std::move(remote_group)),
      local_(make_ref<Communicator>(mix_process(context_, group_->process(0)), group_)) {
  all.push_back(*this);
  local_->governor = this;
  if (has_trouble) catch_up(*this);
  for_each_member_if_foreign(*peers_, p2p::hold_process);
}

Communicator::~Communicator() {
  for_each_member_if_foreign(*peers_, p2p::drop_process);
  if (has_trouble) forget(*this);
  all.remove(*this);
}

void Communicator::for_each(FunctionRef<void(Communicator&)> visit) {
  for (Communicator* each = all.first(); each != nullptr; each = all.after(*each)) visit(*each);
}

void Communicator::leave_out(const Group& processes) {
  if (processes.size() == 0) return;
  for_each_member_if_foreign(*peers_, p2p::drop_process);
  group_ = group_difference(*group_, processes);
  peers_ = local_ ? group_difference(*peers_, processes) : group_;
  rank_ = group_->rank();
  size_ = group_->size();
  peer_count_ = peers_->size();
  if (local_) local_->leave_out(processes);
  for_each_member_if_foreign(*peers_, p2p::hold_process);
  trouble.reset();
  catch_up(*this);
}

const Communicator* Communicator::find(p2p::Context context) {
  return all.find([&](const Communicator& each) { return each.context_ == (context & ~purpose_mask); });
}

bool Communicator::is_first_group() const { return p2p::id_of(group_->process(0)) < p2p::id_of(peers_->process(0)); }

Comparison compare(const Communicator& first, const Communicator& second) {
  if (&first == &second) return Comparison::identical;
  if (first.is_inter() != second.is_inter()) return Comparison::unequal;
  return std::max(
      {Comparison::congruent, compare(first.group(), second.group()), compare(first.peers(), second.peers())});
}

Communicator* world_communicator() { return handles.find<Communicator>(attached::predefined::world); }
Communicator* self_communicator() { return handles.find<Communicator>(attached::predefined::self); }

}  // namespace mpid::comm
