#include "mpid/supervisor/pmi/exchange.hpp"

#include "mpid/base/quantity.hpp"
#include "mpid/supervisor/pmi/linked_world.hpp"

namespace mpid {

void PmiExchange::announce() {
  protocol::ToNode message;
  std::vector<bool> named(roster_.size());
  for (const std::uint32_t node : assignment_.node_of_rank()) {
    if (!named[node]) message.mutable_keep_linked()->add_nodes(roster_.name(node));
    named[node] = true;
  }
  roster_.broadcast(message);
}

Result<void> PmiExchange::take(std::uint32_t node, const protocol::Fence& fence) {
  Gathering& gathering = fences_[fence.name()];
  gathering.nodes.push_back(node);
  gathering.data += fence.data();
  if (gathering.data.size() > max_fence_bytes)
    return make_error("the ranks' own MPI has over {} to exchange at once", format_size(max_fence_bytes));
  if (gathering.nodes.size() < fence.nodes()) return {};
  protocol::ToNode message;
  message.mutable_fence()->set_name(fence.name());
  message.mutable_fence()->set_data(std::move(gathering.data));
  for (const std::uint32_t waiting : gathering.nodes) roster_.send(waiting, message);
  fences_.erase(fence.name());
  return {};
}

void PmiExchange::take(std::uint32_t node, const protocol::Fetch& fetch) {
  protocol::ToNode message;
  *message.mutable_fetch() = fetch;
  if (fetch.answered()) {
    if (fetch.asking_node() < roster_.size()) roster_.send(fetch.asking_node(), std::move(message));
  } else if (fetch.rank() < static_cast<std::uint32_t>(assignment_.node_of_rank_size())) {
    message.mutable_fetch()->set_asking_node(node);
    roster_.send(assignment_.node_of_rank(static_cast<int>(fetch.rank())), std::move(message));
  }
}

}  // namespace mpid
