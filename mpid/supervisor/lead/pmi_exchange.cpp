#include "mpid/supervisor/lead/pmi_exchange.hpp"

#include "mpid/base/quantity.hpp"
#include "mpid/supervisor/common/limits.hpp"

namespace mpid {

void PmiExchange::announce() {
  protocol::ToNode message;
  std::vector<bool> named(nodes_.size());
  for (const std::uint32_t node : assignment_.node_of_rank()) {
    if (!named[node]) message.mutable_keep_linked()->add_nodes(nodes_.name(node));
    named[node] = true;
  }
  nodes_.broadcast(message);
}

Result<void> PmiExchange::take(std::uint32_t node, const protocol::Fence& fence) {
  Gathering& gathering = fences_[fence.name()];
  gathering.wanted_nodes = fence.nodes();
  gathering.nodes.insert(node);
  gathering.data += fence.data();
  if (gathering.data.size() > max_fence_bytes)
    return make_error("the ranks' own MPI has over {} to exchange at once", format_size(max_fence_bytes));
  complete_fences();
  return {};
}

void PmiExchange::note_mpi_done(std::uint32_t node) {
  mpi_done_nodes_.insert(node);
  complete_fences();
}

void PmiExchange::stop() {
  stopped_ = true;
  complete_fences();
}

void PmiExchange::complete_fences() {
  std::erase_if(fences_, [this](const auto& entry) {
    const auto& [name, gathering] = entry;
    if (!is_complete(gathering)) return false;
    protocol::ToNode message;
    message.mutable_fence()->set_name(name);
    message.mutable_fence()->set_data(gathering.data);
    nodes_.multicast(gathering.nodes, message);
    return true;
  });
}

bool PmiExchange::is_complete(const Gathering& gathering) const {
  std::size_t count = gathering.nodes.size();
  if (stopped_ && gathering.wanted_nodes == static_cast<std::uint32_t>(assignment_.nodes_size())) {
    for (const std::uint32_t node : mpi_done_nodes_) count += gathering.nodes.contains(node) ? 0 : 1;
  }
  return count >= gathering.wanted_nodes;
}

void PmiExchange::take(std::uint32_t node, const protocol::Fetch& fetch) {
  protocol::ToNode message;
  *message.mutable_fetch() = fetch;
  if (fetch.answered()) {
    if (fetch.asking_node() < nodes_.size()) nodes_.send(fetch.asking_node(), std::move(message));
  } else if (fetch.rank() < static_cast<std::uint32_t>(assignment_.node_of_rank_size())) {
    message.mutable_fetch()->set_asking_node(node);
    nodes_.send(assignment_.node_of_rank(static_cast<int>(fetch.rank())), std::move(message));
  }
}

}  // namespace mpid
