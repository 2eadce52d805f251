// Orders that a node take no new ranks. They are kept in state_dir, so they outlast restarts.
//
// An order for a node that cannot be reached stays with the node where it was given, as part of that one's state. So
// every node knows of it, and its target follows it when it returns. Of several orders the latest counts.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "mpid/base/result.hpp"
#include "mpid/daemon/work.hpp"
#include "mpid/protocol/mesh.pb.h"

namespace mpid {

// Checks that the caller may give the order. The reason is empty for a resume.
Result<std::string> reason_in(const protocol::Drain& order, const protocol::Account& caller);

class Drain {
 public:
  static constexpr std::size_t max_reason_bytes = 1024;
  using Done = std::function<void(const Result<void>&)>;

  Drain(Loop& loop, const std::string& state_dir, std::string own_name, Callback on_change);  // blocks

  const std::string& reason() const { return own_.reason(); }  // empty if this node is not drained

  // An empty reason resumes. The order holds at once, and `done` comes when it is on disk. `latest_ms` is the time of
  // the latest order that the caller knows for that node.
  void order(const std::string& node, const std::string& reason, std::uint64_t latest_ms = 0, Done done = {});

  void describe(protocol::NodeState& own_state) const;
  void hear(const protocol::NodeState& state);

 private:
  void changed(Done done);
  void save();

  Loop& loop_;
  std::string reason_path_;
  std::string orders_path_;
  Callback on_change_;
  protocol::DrainOrder own_;
  std::map<std::string, protocol::DrainOrder> for_others_;
  bool outdated_ = false;
  std::vector<Done> waiting_;
  Work saving_;
};

}  // namespace mpid
