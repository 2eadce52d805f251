#include "mpid/daemon/launches/keeper.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "mpid/base/text.hpp"
#include "mpid/daemon/tree/member_starts.hpp"

namespace mpid {
namespace {

class KeeperCall {
 public:
  KeeperCall(const Node& node, std::string job, protocol::Answer::Keeper least, protocol::Call call, OnAnswer on_answer)
      : node_(node), job_(std::move(job)), least_(least), call_(std::move(call)), on_answer_(std::move(on_answer)) {
    const std::vector<std::string>& names = node.mesh.nodes();
    const auto origin = std::ranges::find_if(names, [this](const auto& name) { return was_taken_by(job_, name); });
    const Error unknown{fmt::format("there is no job {}; 'mpictl jobs --all' lists them", in_quotes(job_)),
                        unknown_job};
    if (!is_job_id(job_)) {
      pause_.start({}, [this, unknown] { deliver(unknown); });
    } else if (origin == names.end()) {
      search([this, unknown] { deliver(unknown); });
    } else {
      origin_ = *origin;
      // It may be back, and otherwise the call gives the reason.
      node.mesh.is_up(origin_) ? ask_origin() : search([this] { ask(origin_); });
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  void deliver(const Result<protocol::Answer>& answer) const { OnAnswer{on_answer_}(answer); }  // it may destroy this
  void ask(const std::string& name) {
    step_ = node_.mesh.call(name, call_, std::bind_front(&KeeperCall::deliver, this));
  }

  void ask_origin() {
    step_ = node_.mesh.call(origin_, call_, [this](const Result<protocol::Answer>& answer) {
      if (answer) troubled_since_.reset();
      if (answer || answer.error().error_number() == ECANCELED) return deliver(answer);
      if (!troubled_since_) troubled_since_ = Clock::now();
      search([this, answer] {
        const bool may_return = Clock::now() - *troubled_since_ < time_for_a_restart(node_.settings());
        may_return && !is_refusal(answer.error()) ? pause_.start(retry_delay, [this] { ask_origin(); })
                                                  : deliver(answer);
      });
    });
  }

  void search(Callback otherwise) {
    std::vector<std::string> names;
    std::vector<Mesh::NodeCall> calls;
    for (const std::string& name : node_.mesh.nodes()) {
      if (name == origin_ || !node_.mesh.is_up(name)) continue;
      calls.emplace_back(Mesh::NodeCall{names.emplace_back(name)}).call.set_find(job_);
    }
    step_ = node_.mesh.gather(std::move(calls), [this, names, otherwise](const auto& answers) {
      const auto role = [](const Result<protocol::Answer>& each) {
        return each ? each->keeper() : protocol::Answer::NONE;
      };
      const auto best = std::ranges::max_element(answers, {}, role);
      best != answers.end() && role(*best) >= least_ ? ask(names[best - answers.begin()]) : otherwise();
    });
  }

  const Node& node_;
  std::string job_;
  protocol::Answer::Keeper least_;
  protocol::Call call_;
  OnAnswer on_answer_;
  std::string origin_;
  std::optional<Clock::time_point> troubled_since_;
  Timer pause_{node_.loop};
  Work step_;
};

}  // namespace

Work call_keeper(const Node& node, const std::string& job, protocol::Answer::Keeper least, protocol::Call call,
                 OnAnswer on_answer) {
  return std::make_shared<KeeperCall>(node, job, least, std::move(call), std::move(on_answer));
}

}  // namespace mpid
