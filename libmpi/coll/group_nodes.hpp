#pragma once

#include <vector>

#include "libmpi/comm/group.hpp"

namespace mpid::coll {

// The members of a group by node. Nodes are numbered in the order of their lowest ranks. All communicators of the group
// share it, and it takes no memory for each rank if each node has consecutive ones.
struct GroupNodes final : Object {
  explicit GroupNodes(const comm::Group& group);
  static const GroupNodes& of(comm::Group& group);

  int rank_at(int position) const { return ranks.empty() ? position : ranks[position]; }
  int node_of(int rank) const;

  std::vector<int> ranks;         // node by node; empty if that is their own order
  std::vector<int> node_of_rank;  // empty then too
  std::vector<int> starts;        // of each node among those, and their end
  std::vector<int> leaders;       // the lowest rank of each
  std::vector<int> neighbours;    // the ranks on our own node
  int smallest_size = 0;
  int largest_size = 0;  // if that is 1, all of the above are empty
};

}  // namespace mpid::coll
