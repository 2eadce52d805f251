#include "mpid/protocol/tree.hpp"

#include <algorithm>

namespace mpid {

std::vector<Branch> branches_of(const protocol::Tree& tree) {
  const std::int64_t nodes = tree.nodes_size();
  const std::int64_t count = tree.width() == 0 ? nodes : std::min<std::int64_t>(nodes, tree.width());
  std::vector<Branch> branches;
  for (std::int64_t index = 0; index < count; ++index) {
    const auto first = tree.nodes().begin() + nodes * index / count;
    Branch& branch = branches.emplace_back(Branch{.head = *first});
    branch.behind.mutable_nodes()->Add(first + 1, tree.nodes().begin() + nodes * (index + 1) / count);
    branch.behind.set_width(tree.width());
  }
  return branches;
}

}  // namespace mpid
