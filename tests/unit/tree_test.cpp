#include "mpid/protocol/tree.hpp"

#include <algorithm>

#include "tests/unit/catch.hpp"

namespace mpid {
namespace {

protocol::Tree tree_with(std::uint32_t nodes, std::uint32_t width) {
  protocol::Tree tree;
  tree.set_width(width);
  for (std::uint32_t number = 0; number < nodes; ++number) tree.add_nodes()->set_number(number);
  return tree;
}

// Returns the tree's depth.
int visit(const protocol::Tree& tree, std::vector<std::uint32_t>& visited) {
  const std::vector<Branch> branches = branches_of(tree);
  if (branches.size() > tree.width()) FAIL("a node has too many branches");
  int depth = 0;
  for (const Branch& branch : branches) {
    visited.push_back(branch.head.number());
    depth = std::max(depth, 1 + visit(branch.behind, visited));
    if (visited.back() != branch.last_number()) FAIL("a branch does not end at its last number");
  }
  return depth;
}

TEST_CASE("a tree reaches each node once, in order, and in as few steps as its width allows") {
  for (const auto& [nodes, depth] : {std::pair{0U, 0}, {1U, 1}, {16U, 1}, {17U, 2}, {272U, 2}, {273U, 3}, {9999U, 4}}) {
    std::vector<std::uint32_t> visited;
    CHECK(visit(tree_with(nodes, 16), visited) == depth);
    CHECK(visited.size() == nodes);
    CHECK(std::ranges::adjacent_find(visited, std::greater_equal{}) == visited.end());
  }
}

TEST_CASE("without a width every node is a branch") { CHECK(branches_of(tree_with(100, 0)).size() == 100); }

}  // namespace
}  // namespace mpid
