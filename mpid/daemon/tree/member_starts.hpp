#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "mpid/daemon/node.hpp"
#include "mpid/protocol/tree.hpp"

namespace mpid {

// How often, and for how long, the daemon of another node is asked again if it does not answer.
inline constexpr std::chrono::milliseconds retry_delay{250};
std::chrono::milliseconds time_for_a_restart(const NodeSettings& settings);

// Has the members behind a supervisor started, on all branches at once. Asking a node twice does no harm, so this goes
// on through a quick restart of any of their daemons.
class MemberStarts {
 public:
  struct Handlers {
    Callback on_started;                          // each has a supervisor
    std::function<void(const Error&)> on_failed;  // also after that, if a supervisor fails
  };

  MemberStarts(const Node& node, protocol::Call start, const protocol::Tree& tree, Handlers handlers);

  bool are_answered() const { return unanswered_.empty(); }

 private:
  void ask(const Branch& branch);
  void answered(const Branch& branch, const Result<protocol::Answer>& answer);

  const Node& node_;
  protocol::Call start_;
  std::vector<Branch> branches_;
  Handlers handlers_;
  std::set<const Branch*> unanswered_;
  std::vector<const Branch*> to_retry_;
  std::optional<std::chrono::steady_clock::time_point> troubled_since_;
  Timer retry_;
  std::vector<Work> calls_;
};

}  // namespace mpid
