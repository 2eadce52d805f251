#include "mpid/daemon/detached/dependencies.hpp"

#include <algorithm>
#include <utility>

#include "mpid/daemon/launches/keeper.hpp"

namespace mpid {

Dependencies::Dependencies(const Node& node, protocol::Submit& submit, bool is_patient, Handlers handlers)
    : node_(node), submit_(submit), is_patient_(is_patient), handlers_(std::move(handlers)) {
  for (const protocol::Dependency& each : submit.after()) watch(watched_.insert(watched_.end(), {each, is_patient}));
}

void Dependencies::watch(Position watched) {
  protocol::Call call;
  call.set_watch(watched->dependency.job());
  watched->step = call_keeper(node_, call.watch(), protocol::Answer::LEAD, call,
                              std::bind_front(&Dependencies::hear, this, watched));
}

void Dependencies::hear(Position watched, const Result<protocol::Answer>& answer) {
  const Handlers handlers = handlers_;
  if (!answer && (is_refusal(answer.error()) || !is_patient_))
    return handlers.on_failed(answer.error().context("--after"));
  watched->is_found = true;
  const protocol::JobInfo job = answer ? answer->job() : protocol::JobInfo{};
  if (!answer || (job.result().lost_race() && !job.lead_node().empty())) {
    const auto pause = std::make_shared<Timer>(node_.loop);
    pause->start(node_.settings().node_timeout / 4, [this, watched] { watch(watched); });
    watched->step = pause;
    return report_wait();
  }
  if (!job.has_result()) return report_wait();
  if (job.state() != protocol::JobInfo::SUCCEEDED && !watched->dependency.any_end()) {
    return handlers.on_failed(make_error("--after: job {} {}", job.id(),
                                         job.state() == protocol::JobInfo::CANCELLED
                                             ? "was cancelled"
                                             : fmt::format("has failed with status {}", job.result().exit_status())));
  }
  submit_.mutable_after()->DeleteSubrange(static_cast<int>(std::distance(watched_.begin(), watched)), 1);
  watched_.erase(watched);
  if (!watched_.empty()) report_wait();
  handlers.on_met();
}

void Dependencies::report_wait() {
  if (!std::ranges::all_of(watched_, &Watched::is_found)) return;
  is_patient_ = true;
  handlers_.on_waiting(fmt::format("job {}{}", watched_.front().dependency.job(),
                                   watched_.size() > 1 ? fmt::format(" and {} more", watched_.size() - 1) : ""));
}

}  // namespace mpid
