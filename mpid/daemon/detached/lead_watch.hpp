// Follows a detached job through the daemon of its lead's node. A job goes on while that daemon is away, so then the
// lead itself is dialled. The job counts as lost only when neither answers.
#pragma once

#include <optional>

#include "mpid/daemon/node.hpp"
#include "mpid/event/tls.hpp"

namespace mpid {

class LeadWatch {
 public:
  struct Handlers {
    std::function<protocol::Call()> make_call;  // `lead` or `watch`
    std::function<void(const protocol::Answer&)> on_answer;
    std::function<void(const protocol::JobResult&)> on_result;  // from the lead itself
    std::function<void(const Error&)> on_lost;
  };

  // The handlers may destroy this. `part` gets the lead's address when that is known.
  LeadWatch(const Node& node, protocol::Part& part, Handlers handlers);

 private:
  using Clock = std::chrono::steady_clock;

  void ask();
  void hear(const Result<protocol::Answer>& answer);
  void dial_lead(std::chrono::milliseconds timeout);
  void hear_lead(const std::string& frame);

  const Node& node_;
  protocol::Part& part_;
  Handlers handlers_;
  Work call_;
  std::optional<Clock::time_point> give_up_at_;
  std::unique_ptr<Connection> link_;
  Timer retry_{node_.loop};
  Timer silence_{node_.loop};
};

}  // namespace mpid
