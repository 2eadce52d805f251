// The processes that take part in one stage of a collective, and how a communicator's members are placed on nodes.
#pragma once

#include <memory>

#include "libmpi/coll/group_nodes.hpp"
#include "libmpi/coll/tags.hpp"
#include "libmpi/comm/failures.hpp"

namespace mpid::coll {

class SharedSlots;
class SharedTree;

// The other end of a transfer. It is packed to fit one register.
struct Partner {
  transport::ProcessIndex process = 0;
  int rank : 31 = 0;        // in its group of the communicator
  bool remote : 1 = false;  // whether that is the remote group of an inter-communicator
};

// Some members of a group, numbered from 0.
struct Team {
  const comm::Group* group = nullptr;
  const int* ranks = nullptr;  // of the members; null if they are the whole group
  int size = 0;
  int self = 0;
  bool remote = false;
  // The members are on one node and outnumber its cores. Each round then costs every member a context switch, so few
  // rounds pay, even if one member does all the work.
  bool crowded = false;
  bool on_one_node = false;
  int substituted = -1;  // a member whose rank is `substitute`, whatever `ranks` says
  int substitute = 0;    // lets the root lead its node

  Partner operator[](int member) const {
    int rank = ranks != nullptr ? ranks[member] : member;
    if (member == substituted) rank = substitute;
    return {.process = group->process(rank), .rank = rank, .remote = remote};
  }

  // The member at `distance` from us, wrapping around. The distance lies between -size and size.
  int around(int distance) const { return (self + distance + size) % size; }
};

// The two teams of a collective that crosses nodes: the members on our node, and one leader from each node. The root
// leads its own node, and the lowest rank leads every other node.
struct Hierarchy {
  Team node;
  int leader = 0;  // in `node`
  Team leaders;
  int root = 0;  // in `leaders`

  bool leading() const { return node.self == leader; }
};

// How the members of a communicator are placed on nodes. Every member computes the same placement.
class Placement final : public Object {
 public:
  explicit Placement(const comm::Communicator& communicator);

  static Placement& of(comm::Communicator& communicator) {
    if (!communicator.collective_cache) [[unlikely]]
      communicator.collective_cache = make_ref<Placement>(communicator);
    return static_cast<Placement&>(*communicator.collective_cache);
  }

  const Team& everyone() const { return everyone_; }
  const Team& peers() const { return peers_; }           // the remote group, or else everyone
  bool shares_memory() const { return shares_memory_; }  // true for an intra-communicator whose members all do

  // Whether there are several nodes, and one of them has several members. The next functions require that.
  bool hierarchical() const { return nodes_ != nullptr; }
  bool nodes_follow_ranks() const { return nodes_ == nullptr || nodes_->ranks.empty(); }
  Hierarchy hierarchy(int root = 0) const;
  const int* ranks_by_node() const { return nodes_follow_ranks() ? nullptr : nodes_->ranks.data(); }  // null: ascending
  int node_start(int node) const { return nodes_->starts[node]; }  // in ranks_by_node(); also for one past the last
  int node_count() const { return static_cast<int>(nodes_->leaders.size()); }
  int node_size(int node) const { return node_start(node + 1) - node_start(node); }
  int smallest_node_size() const { return nodes_->smallest_size; }
  int largest_node_size() const { return nodes_->largest_size; }
  int rank_at(int node, int member) const { return nodes_->rank_at(node_start(node) + member); }

  std::uint32_t next_number(Form form) { return collectives_[static_cast<int>(form)]++; }
  const comm::CollectiveNumbers& next_numbers() const { return collectives_; }

  // The state of shared_memory.cpp. A communicator uses slots or a tree, never both.
  std::shared_ptr<SharedSlots> shared_slots;
  std::shared_ptr<SharedTree> shared_tree;
  int calls_without_shared_memory = 0;

 private:
  Team everyone_;
  Team peers_;
  bool shares_memory_ = false;
  const GroupNodes* nodes_ = nullptr;  // its group owns it
  comm::CollectiveNumbers collectives_{};
};

}  // namespace mpid::coll
