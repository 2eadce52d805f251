// Who takes part in one stage of a collective, and how the members of a communicator lie on the nodes.
#pragma once

#include <memory>
#include <vector>

#include "libmpi/coll/tags.hpp"
#include "libmpi/comm/communicator.hpp"

namespace mpid::coll {

class Blackboard;

// It fits one register.
struct Partner {
  transport::ProcessIndex process = 0;
  int rank : 31 = 0;        // in its group of the communicator
  bool remote : 1 = false;  // which is the other one of an inter-communicator
};

// Some members of a group, numbered from 0.
struct Team {
  const comm::Group* group = nullptr;
  const int* ranks = nullptr;  // of the members; null if they are the whole group
  int size = 0;
  int self = 0;
  bool remote = false;
  // Members wait for cores on one node. Each round then costs every one of them a context switch, so it pays to have
  // few rounds, even if one member does all the work.
  bool crowded = false;
  int substituted = -1;  // this member is not the one in `ranks`,
  int substitute = 0;    // but this rank

  Partner operator[](int member) const {
    int rank = ranks != nullptr ? ranks[member] : member;
    if (member == substituted) rank = substitute;
    return {.process = group->process(rank), .rank = rank, .remote = remote};
  }

  // The member `distance` places on, in a circle. The distance lies between -size and size.
  int around(int distance) const { return (self + distance + size) % size; }
};

// The two stages of a collective that crosses nodes. A root leads its node, and the lowest rank leads each other one.
struct Layers {
  Team node;
  int leader = 0;  // in `node`
  Team leaders;
  int root = 0;  // in `leaders`

  bool leading() const { return node.self == leader; }
};

// Every member of the communicator computes the same result.
class Placement final : public Object {
 public:
  explicit Placement(const comm::Communicator& communicator);
  ~Placement() override;

  static Placement& of(comm::Communicator& communicator) {
    if (!communicator.collective_cache) [[unlikely]]
      communicator.collective_cache = make_ref<Placement>(communicator);
    return static_cast<Placement&>(*communicator.collective_cache);
  }

  const Team& everyone() const { return everyone_; }
  const Team& peers() const { return peers_; }           // the remote group, or else everyone
  bool shares_memory() const { return shares_memory_; }  // whether it is an intra-communicator in which all do

  // Whether there are several nodes, and one has several members. The four calls after it need that.
  bool layered() const { return !by_node_.empty(); }
  bool nodes_follow_ranks() const { return nodes_follow_ranks_; }
  Layers layers(int root = 0) const;
  const int* ranks_by_node() const { return by_node_.data(); }
  int node_start(int node) const { return node_starts_[node]; }  // in ranks_by_node(); also for one past the last

  std::uint32_t next_number(Form form) { return collectives_[static_cast<int>(form)]++; }

  // Those of direct.cpp.
  std::unique_ptr<Blackboard> blackboard;
  int calls_without_blackboard = 0;

 private:
  void sort_by_node(const comm::Group& group);

  Team everyone_;
  Team peers_;
  bool shares_memory_ = false;
  bool nodes_follow_ranks_ = true;
  std::uint32_t collectives_[3]{};  // by Form
  std::vector<int> by_node_;
  std::vector<int> node_starts_;
  std::vector<int> leaders_;
  std::vector<int> node_of_rank_;
};

}  // namespace mpid::coll
