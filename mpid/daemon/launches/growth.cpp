#include "mpid/daemon/launches/growth.hpp"

#include <algorithm>
#include <set>

#include "mpid/daemon/launches/claim.hpp"
#include "mpid/daemon/launches/placing.hpp"
#include "mpid/placement/nodes.hpp"

namespace mpid {

Growth::Growth(const Node& node, Job& lead) : node_(node), lead_(lead) {
  lead.on_growth = std::bind_front(&Growth::serve, this);
}

void Growth::serve(const protocol::FromSupervisor& request) {
  if (request.has_grow()) return start_members(request.grow());
  protocol::ToSupervisor answer;
  *answer.mutable_offers() = offers_to_grow(node_, view_of(node_), lead_.record());
  lead_.answer(answer);
}

// The lead is the user's process. It gets no more than a new job of theirs could, since each node checks its part.
void Growth::start_members(const protocol::Tree& wanted) {
  std::set<std::string> open{node_.mesh.nodes().begin(), node_.mesh.nodes().end()};
  open.erase(lead_.info().submit_node());
  auto nodes = lead_.info().nodes();
  for (const protocol::JobNode& member : nodes) open.erase(member.name());
  protocol::Call start = call_with(lead_.record(), &protocol::Call::mutable_start);
  protocol::Part& part = *start.mutable_start();
  part.mutable_lead()->set_address(node_.mesh.own_address());
  part.set_binding(static_cast<std::uint32_t>(Binding::none));
  part.clear_pinning();
  for (const protocol::Tree::Node& member : wanted.nodes()) {
    const bool has_turns_left = starts_.size() < node_.mesh.nodes().size();
    if (open.erase(member.name()) == 0 || member.ranks() > max_node_ranks || !has_turns_left) {
      report_absent(member.name(), Error{"it cannot join this job"});
      continue;
    }
    protocol::JobNode& added = *nodes.Add();
    added.set_name(member.name());
    added.set_ranks(member.ranks());
    protocol::Tree one;
    *one.add_nodes() = member;
    starts_.emplace_back(node_, start, one,
                         MemberStarts::Handlers{[] {}, std::bind_front(&Growth::give_up, this, member.name())});
  }
  if (nodes.size() > lead_.info().nodes_size()) lead_.set_nodes(std::move(nodes));
}

void Growth::give_up(const std::string& name, const Error& why) {
  auto nodes = lead_.info().nodes();
  const auto member = std::ranges::find(nodes, name, &protocol::JobNode::name);
  if (member == nodes.end() || lead_.has_ended() || lead_.record().has_cancel()) return;
  nodes.erase(member);
  lead_.set_nodes(std::move(nodes));
  report_absent(name, why);
}

void Growth::report_absent(const std::string& name, const Error& why) {
  protocol::ToSupervisor message;
  message.mutable_absent()->set_node(name);
  message.mutable_absent()->set_reason(why.message());
  lead_.answer(message);
}

}  // namespace mpid
