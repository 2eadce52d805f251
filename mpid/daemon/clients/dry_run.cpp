// Places a job as if it were submitted now, and asks its nodes which CPUs it would get. Nothing is reserved.
#include <algorithm>

#include "mpid/daemon/clients/requests.hpp"
#include "mpid/daemon/launches/claim.hpp"
#include "mpid/daemon/launches/placing.hpp"
#include "mpid/daemon/launches/plan.hpp"

namespace mpid {

void map_job(const Node& node, Client& client, const protocol::Submit& submit) {
  const Result<protocol::Submit> checked = checked_request(node, submit);
  Result<protocol::Record> record = checked ? plan_job(node, *checked, client.account()) : checked.error();
  if (const Result<void> placed = record ? place(node, view_of(node), *record) : record.error(); !placed)
    return client.refuse(placed.error());

  protocol::Reply reply;
  *reply.mutable_map()->mutable_node_of_rank() = record->layout().node_of_rank();
  const protocol::Call call = call_with(*record, &protocol::Call::mutable_pin);
  std::vector<Mesh::NodeCall> calls;
  for (const protocol::JobNode& member : record->part().job().nodes()) {
    reply.mutable_map()->add_nodes()->set_name(member.name());
    protocol::Part& part = *calls.emplace_back(Mesh::NodeCall{member.name(), call}).call.mutable_pin();
    part.set_ranks(member.ranks());
    if (member.name() != node.settings().name) part.clear_cpus();
    auto& lists = *part.mutable_pinning()->mutable_lists();
    const auto is_of_another_node = [&](const auto& list) {
      return !list.node().empty() && list.node() != member.name();
    };
    lists.erase(std::remove_if(lists.begin(), lists.end(), is_of_another_node), lists.end());
  }
  client.await(node.mesh.gather(std::move(calls), [&client, reply](const auto& answers) mutable {
    auto member = reply.mutable_map()->mutable_nodes()->begin();
    for (const Result<protocol::Answer>& answer : answers) {
      if (!answer) return client.refuse(answer.error());
      (member++)->MergeFrom(answer->cpus());
    }
    client.reply(reply);
  }));
}

}  // namespace mpid
