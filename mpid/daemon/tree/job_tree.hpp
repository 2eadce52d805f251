// A job's nodes as a tree, and the calls to its branches.
#pragma once

#include "mpid/protocol/mesh.pb.h"
#include "mpid/protocol/tree.hpp"

namespace mpid {

// The nodes of a job for which `wanted` holds, in the order of their numbers.
template <class Wanted>
protocol::Tree tree_of(const protocol::JobInfo& job, std::uint32_t width, Wanted wanted) {
  protocol::Tree tree;
  tree.set_width(width);
  for (int number = 0; number < job.nodes_size(); ++number) {
    if (!wanted(job.nodes(number).name())) continue;
    protocol::Tree::Node& node = *tree.add_nodes();
    node.set_name(job.nodes(number).name());
    node.set_number(static_cast<std::uint32_t>(number));
    node.set_ranks(job.nodes(number).ranks());
  }
  return tree;
}

inline const std::string& lead_node_of(const protocol::JobInfo& job) {
  return job.lead_node().empty() ? job.submit_node() : job.lead_node();
}

// The nodes behind a job's lead.
inline protocol::Tree members_of(const protocol::Part& part) {
  return tree_of(part.job(), part.tree_width(), [&](const auto& name) { return name != lead_node_of(part.job()); });
}

// A call that is meant for every node of a tree, as it goes to one branch.
inline protocol::Call call_for(const Branch& branch, protocol::Call call) {
  call.clear_behind();
  if (!branch.is_leaf()) *call.mutable_behind() = branch.behind;
  if (!call.has_reserve() && !call.has_start()) return call;
  protocol::Part& part = call.has_start() ? *call.mutable_start() : *call.mutable_reserve();
  part.set_ranks(branch.head.ranks());
  part.set_number(branch.head.number());
  if (branch.head.name() != part.job().submit_node()) part.clear_cpus();
  return call;
}

}  // namespace mpid
