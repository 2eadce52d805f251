#include <optional>
#include <utility>

#include "mpid/daemon/calls/known_job.hpp"
#include "mpid/daemon/calls/serve.hpp"
#include "mpid/daemon/detached/detached_jobs.hpp"
#include "mpid/protocol/array.hpp"

namespace mpid {
namespace {

protocol::Answer with_result(const protocol::JobInfo& job) {
  protocol::Answer answer;
  *answer.mutable_result() = job.result();
  return answer;
}

protocol::Answer with_job(const protocol::JobInfo& job, bool more) {
  protocol::Answer answer;
  *answer.mutable_job() = job;
  answer.set_more(more);
  return answer;
}

protocol::LeadAddress address_of(const Node& node, const Job& lead) {
  protocol::LeadAddress address = lead.record().part().lead();
  address.set_address(node.mesh.own_address());
  address.set_node(node.settings().name);
  return address;
}

// Calls `look` now, and after each change of a detached job that this node took.
Work observe_detached(const Node& node, const std::string& id, std::function<void(const protocol::JobInfo&)> look) {
  std::shared_ptr<Submitted> whole = node.detached.find(array_in(id));
  if (!whole) whole = node.detached.find(id);
  const auto on_change = [&node, id, whole, look = std::move(look)] {
    if (whole->id() == id) return look(whole->info());
    if (const std::optional<protocol::JobInfo> task = node.detached.describe(id)) return look(*task);
    const Result<protocol::JobInfo> ended = node.jobs.describe(id);
    if (ended || whole->has_ended()) look(ended ? *ended : whole->info());
  };
  on_change();
  return whole->observe(on_change);
}

// A job that is being cancelled gets no relay: its result is about to come.
void answer_if_known(const Node& node, const Job& job, bool is_asked_here, const Respond& respond) {
  if (job.has_ended()) return respond(with_result(job.info()));
  if (!is_asked_here && (!job.port() || job.record().has_cancel() || job.phase() != Job::Phase::supervised)) return;
  if (!is_asked_here && (job.port() == 0U || job.record().part().lead().job_key().empty())) {
    return respond(refusal(make_error("job {} can be followed only on node {}", job.id(), node.settings().name)));
  }
  protocol::Answer answer;
  *answer.mutable_lead() = address_of(node, job);
  respond(answer);
}

// The client is sent to the lead as soon as there is one. The lead needs no daemon for that.
Work locate_detached(const Node& node, const protocol::Call& call, const std::string& id, const Respond& respond) {
  struct Steps {
    Work observer;
    Work reader;
    Work passing;
    bool is_passing = false;
  };
  const auto steps = std::make_shared<Steps>();
  const auto by_known_address = [&node, &steps = *steps, id, respond] {
    steps.is_passing = false;
    const std::shared_ptr<Submitted> job = node.detached.find(id);
    protocol::Answer answer;
    if (job) *answer.mutable_lead() = job->record().part().lead();
    if (answer.lead().port() != 0) respond(answer);
    return Work{};
  };
  steps->observer =
      observe_detached(node, id, [&node, &steps = *steps, call, respond, by_known_address](const auto& job) {
        if (job.has_result()) return respond(with_result(job));
        if (job.started_ms() == 0 && call.request().attach().to_inspect()) return respond(with_job(job, false));
        if (const auto waiting = node.detached.find(job.id()); waiting && call.request().attach().with_output())
          steps.reader = waiting->expect_reader();
        if (job.lead_node().empty() || std::exchange(steps.is_passing, true)) return;
        steps.passing = pass_to_lead(node, call, job, respond, by_known_address);
      });
  return steps;
}

}  // namespace

Work locate_job(const Node& node, const protocol::Call& call, const Respond& respond) {
  const Result<protocol::JobInfo> info = own_job(node, call, call.request().attach().job());
  if (!info) return answer_now(respond, refusal(info.error()));
  if (info->has_array() && call.request().attach().to_inspect())
    return answer_now(respond, refusal(make_error("job {} is an array; name one of its tasks", info->id())));
  if (!call.for_lead() && node.detached.describe(info->id())) return locate_detached(node, call, info->id(), respond);
  const auto give_result = [respond, answer = with_result(*info)] { return answer_now(respond, answer); };
  if (is_led_apart(node, call, *info)) return pass_to_lead(node, call, *info, respond, give_result);
  if (info->has_result()) return give_result();
  const std::shared_ptr<Job> job = node.jobs.find(info->id());
  const bool is_asked_here = call.asked_at() == node.settings().name;
  const auto answer = [&node, job, is_asked_here, respond] { answer_if_known(node, *job, is_asked_here, respond); };
  if (!is_asked_here) job->ask_for_port();
  answer();
  return job->observe(answer);
}

Work watch_job(const Node& node, const protocol::Call& call, const Respond& respond) {
  const Result<protocol::JobInfo> info = known_job(node, call, call.watch());
  if (!info) return answer_now(respond, refusal(info.error()));
  if (!call.for_lead() && node.detached.describe(info->id())) {
    return observe_detached(node, info->id(), [respond, is_first = true](const protocol::JobInfo& job) mutable {
      if (std::exchange(is_first, false) || job.has_result()) respond(with_job(job, !job.has_result()));
    });
  }
  if (info->has_result()) return answer_now(respond, with_job(*info, false));
  return watch_lead(node, node.jobs.find(info->id()), respond);
}

// The node that took the job gets the lead's port, to follow it while this daemon is away.
Work watch_lead(const Node& node, std::shared_ptr<Job> lead, const Respond& respond) {
  const bool needs_port = lead->info().submit_node() != node.settings().name;
  using Seen = std::pair<protocol::JobInfo::State, bool>;
  const auto report = [&node, lead, respond, needs_port, seen = std::make_shared<std::optional<Seen>>()] {
    if (needs_port && !lead->port()) lead->ask_for_port();
    const Seen now{lead->info().state(), lead->port().has_value()};
    if (std::exchange(*seen, now) == now) return;
    protocol::Answer answer = with_job(lead->info(), !lead->has_ended());
    if (lead->port()) *answer.mutable_lead() = address_of(node, *lead);
    if (lead->info().result().lost_race()) *answer.mutable_state() = node.mesh.publish();
    respond(answer);
  };
  report();
  return lead->observe(report);
}

}  // namespace mpid
