#include "mpid/daemon/calls/known_job.hpp"

#include <utility>

#include "mpid/base/text.hpp"
#include "mpid/daemon/detached/detached_jobs.hpp"
#include "mpid/daemon/jobs/accounts.hpp"

namespace mpid {

Result<protocol::JobInfo> known_job(const Node& node, const protocol::Call& call, const std::string& id) {
  if (std::optional<protocol::JobInfo> job = call.for_lead() ? std::nullopt : node.detached.describe(id))
    return std::move(*job);
  Result<protocol::JobInfo> job = node.jobs.describe(id);
  if (job && call.for_lead() && node.jobs.role_in(*job) != protocol::Answer::LEAD)
    return Error{fmt::format("node {} does not lead job {}", node.settings().name, printable(id)), unknown_job};
  return job;
}

Result<protocol::JobInfo> own_job(const Node& node, const protocol::Call& call, const std::string& id) {
  Result<protocol::JobInfo> job = known_job(node, call, id);
  if (!job) return job;
  if (Result<void> allowed = check_owner(call.account(), *job); !allowed) return allowed.error();
  return job;
}

// The lead's node is asked even about a job that has ended: this one may have given it up too early.
bool is_led_apart(const Node& node, const protocol::Call& call, const protocol::JobInfo& job) {
  if (call.for_lead() || job.lead_node().empty() || job.submit_node() != node.settings().name) return false;
  return job.lead_node() != job.submit_node() || !job.has_result();
}

Work pass_to_lead(const Node& node, protocol::Call call, const protocol::JobInfo& job, const Respond& respond,
                  std::function<Work()> otherwise) {
  if (!node.mesh.is_up(job.lead_node())) return otherwise();
  call.set_for_lead(true);
  const auto step = std::make_shared<Work>();
  *step = node.mesh.call(
      job.lead_node(), std::move(call),
      [&step = *step, respond, otherwise = std::move(otherwise)](const Result<protocol::Answer>& answer) {
        if (answer) return respond(*answer);
        if (answer.error().error_number() == ECANCELED) return respond(refusal(answer.error()));
        step = otherwise();
      });
  return step;
}

}  // namespace mpid
