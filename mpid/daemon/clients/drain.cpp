// drain and resume. The order for a node that cannot be reached is kept here until it returns.
#include <map>

#include "mpid/daemon/clients/requests.hpp"
#include "mpid/daemon/cluster_view.hpp"
#include "mpid/daemon/launches/plan.hpp"

namespace mpid {
namespace {

struct Outcomes {
  void add(const Result<void>& outcome) {
    if (!outcome) failures.push_back(outcome.error());
    if (--open > 0 || alive.expired()) return;
    if (failures.empty()) return client.reply(done().reply());
    client.refuse(nodes == 1 ? failures[0] : failures[0].context("on {} of {} nodes", failures.size(), nodes));
  }

  Client& client;
  Lifetime::Witness alive;
  std::size_t nodes;
  std::size_t open = nodes;
  std::vector<Error> failures;
};

}  // namespace

void drain_nodes(const Node& node, Client& client, protocol::Call call) {
  protocol::Drain& order = *call.mutable_request()->mutable_drain();
  const Result<std::vector<HostEntry>> named = named_nodes(node, order.hosts());
  if (!named) return client.refuse(named.error());
  const Result<std::string> reason = reason_in(order, call.account());
  if (!reason) return client.refuse(reason.error());
  if (named->empty()) return client.reply(done().reply());
  order.clear_hosts();
  std::map<std::string, std::uint64_t> latest_ms;
  for (const NodeView& view : view_of(node)) latest_ms[view.info.name()] = view.drain_ms;

  const auto steps = std::make_shared<std::pair<std::vector<Work>, Lifetime>>();
  const std::shared_ptr<Outcomes> outcomes{new Outcomes{client, steps->second.witness(), named->size()}};
  for (const HostEntry& host : *named) {
    const auto answered = [&node, outcomes, name = host.name, reason = *reason, latest = latest_ms[host.name],
                           wait = order.wait()](const Result<protocol::Answer>& answer) {
      if (answer && answer->more()) return;
      if (answer || is_refusal(answer.error())) return outcomes->add(answer ? Result<void>{} : answer.error());
      const Error unseen = answer.error().context("it is drained, but its jobs cannot be seen");
      node.drain.order(name, reason, latest, [outcomes, wait, unseen](const Result<void>& saved) {
        outcomes->add(saved && wait ? unseen : saved);
      });
    };
    steps->first.push_back(node.mesh.call(host.name, call, answered));
  }
  client.await(steps);
}

}  // namespace mpid
