#include "mpid/daemon/tree/reservations.hpp"

#include "mpid/daemon/tree/job_tree.hpp"

namespace mpid {

Reservations::Reservations(Mesh& mesh, protocol::Call reserve, std::vector<Branch> branches, Handlers handlers)
    : mesh_(mesh), reserve_(std::move(reserve)), branches_(std::move(branches)), handlers_(std::move(handlers)) {
  reserve_next();
}

void Reservations::reserve_next() {
  const Branch& branch = branches_.at(granted_);
  const auto answered = [this, handlers = handlers_, &branch](const Result<protocol::Answer>& answer) {
    if (!answer) return handlers.on_failed(answer.error());
    if (!answer->granted())
      return handlers.on_waiting(answer->waits_at().empty() ? branch.head.name() : answer->waits_at());
    ++granted_;
    are_granted() ? handlers.on_granted() : reserve_next();
  };
  calls_.push_back(mesh_.call(branch.head.name(), call_for(branch, reserve_), answered));
}

}  // namespace mpid
