// The tree through which a job is launched and controlled. Daemons and supervisors divide a list of nodes alike, so
// nobody needs to be told its shape.
#pragma once

#include <vector>

#include "mpid/protocol/supervision.pb.h"

namespace mpid {

// A run of a tree's nodes. The first is spoken to, and passes on to the others.
struct Branch {
  protocol::Tree::Node head;
  protocol::Tree behind;

  bool is_leaf() const { return behind.nodes().empty(); }
  std::uint32_t last_number() const { return is_leaf() ? head.number() : behind.nodes().rbegin()->number(); }
};

// At most the tree's width of them, in the order of its nodes. Their sizes differ by one at most.
std::vector<Branch> branches_of(const protocol::Tree& tree);

}  // namespace mpid
