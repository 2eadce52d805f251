#pragma once

#include <functional>
#include <string>
#include <vector>

#include "mpid/daemon/mesh/mesh.hpp"
#include "mpid/protocol/tree.hpp"

namespace mpid {

// Queues for a job's cores on one branch after another. The cores are held for as long as this lives.
class Reservations {
 public:
  struct Handlers {
    std::function<void(const std::string& node)> on_waiting;
    Callback on_granted;                          // by all nodes
    std::function<void(const Error&)> on_failed;  // also after that. It may destroy this
  };

  Reservations(Mesh& mesh, protocol::Call reserve, std::vector<Branch> branches, Handlers handlers);

  bool are_granted() const { return granted_ == branches_.size(); }

 private:
  void reserve_next();

  Mesh& mesh_;
  protocol::Call reserve_;
  std::vector<Branch> branches_;
  Handlers handlers_;
  std::vector<Work> calls_;
  std::size_t granted_ = 0;
};

}  // namespace mpid
