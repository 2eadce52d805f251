#include "mpid/daemon/tree/member_starts.hpp"

#include <algorithm>
#include <utility>

#include "mpid/daemon/tree/job_tree.hpp"

namespace mpid {

std::chrono::milliseconds time_for_a_restart(const NodeSettings& settings) {
  return std::min<std::chrono::milliseconds>(std::chrono::seconds{2}, settings.node_timeout / 2);
}

MemberStarts::MemberStarts(const Node& node, protocol::Call start, const protocol::Tree& tree, Handlers handlers)
    : node_(node),
      start_(std::move(start)),
      branches_(branches_of(tree)),
      handlers_(std::move(handlers)),
      retry_(node.loop) {
  start_.set_watch_start(true);
  for (const Branch& branch : branches_) {
    unanswered_.insert(&branch);
    ask(branch);
  }
}

void MemberStarts::ask(const Branch& branch) {
  calls_.push_back(node_.mesh.call(branch.head.name(), call_for(branch, start_),
                                   std::bind_front(&MemberStarts::answered, this, std::cref(branch))));
}

void MemberStarts::answered(const Branch& branch, const Result<protocol::Answer>& answer) {
  if (answer) {
    if (unanswered_.erase(&branch) > 0 && unanswered_.empty()) handlers_.on_started();
    return;
  }
  if (is_refusal(answer.error())) return handlers_.on_failed(answer.error());
  if (!unanswered_.contains(&branch)) return;  // its supervisors need no daemon
  const auto now = std::chrono::steady_clock::now();
  if (!troubled_since_) troubled_since_ = now;
  if (now - *troubled_since_ > time_for_a_restart(node_.settings())) return handlers_.on_failed(answer.error());
  to_retry_.push_back(&branch);
  retry_.start(retry_delay, [this] {
    for (const Branch* each : std::exchange(to_retry_, {})) ask(*each);
  });
}

}  // namespace mpid
