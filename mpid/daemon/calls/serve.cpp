#include "mpid/daemon/calls/serve.hpp"

#include <algorithm>

#include "mpid/base/build_info.hpp"
#include "mpid/containment/usage.hpp"
#include "mpid/daemon/detached/detached_jobs.hpp"
#include "mpid/daemon/doctor/examination.hpp"
#include "mpid/daemon/tree/ask_all.hpp"
#include "mpid/daemon/tree/job_tree.hpp"
#include "mpid/service/log.hpp"

namespace mpid {
namespace {

protocol::Answer with_state(const Node& node) {
  protocol::Answer answer = done();
  *answer.mutable_state() = node.mesh.publish();
  return answer;
}

Work report_usage(const Node& node, const std::string& id, const Respond& respond) {
  const std::shared_ptr<Job> job = node.jobs.find(id);
  if (!job || job->has_ended()) {
    const Result<protocol::JobInfo> ended = node.jobs.describe(id);
    protocol::Answer answer = done();
    for (const protocol::NodeUsage& usage : (ended ? *ended : protocol::JobInfo::default_instance()).result().usage()) {
      if (usage.node() == node.settings().name) *answer.mutable_usage() = usage;
    }
    return answer_now(respond, answer);
  }
  if (job->record().cgroup().empty()) return answer_now(respond, done());
  const auto read = [cgroup = job->record().cgroup()] { return read_usage(cgroup); };
  return in_background(node.loop, read, [name = node.settings().name, respond](const Usage& usage) {
    protocol::Answer answer;
    answer.mutable_usage()->set_node(name);
    answer.mutable_usage()->set_cpu_time_us(usage.cpu_time.count());
    answer.mutable_usage()->set_peak_memory_bytes(usage.peak_memory_bytes);
    respond(answer);
  });
}

bool is_idle(const Node& node) {
  const auto is_relay = [](const auto& entry) { return entry.second->record().role() == protocol::Assignment::RELAY; };
  return node.cores.is_empty() && std::all_of(node.jobs.live().begin(), node.jobs.live().end(), is_relay);
}

Work drain_node(const Node& node, const protocol::Call& call, const std::string& caller, const Respond& respond) {
  const protocol::Drain& order = call.request().drain();
  const Result<std::string> reason = reason_in(order, call.account());
  if (!reason) return answer_now(respond, refusal(reason.error()));

  struct Wait {
    Work observer;
    Lifetime lifetime;
  };
  const auto waiting = std::make_shared<Wait>();
  const Callback await_idle = waiting->lifetime.guard([&node, &observer = waiting->observer, respond] {
    observer = node.jobs.observe([&node, respond] {
      if (is_idle(node)) respond(done());
    });
  });
  if (order.resume()) node.health.check();
  node.drain.order(
      node.settings().name, *reason, 0,
      [&node, reason = *reason, caller, respond, wait = order.wait(), await_idle](const Result<void>& saved) {
        if (!saved) return respond(refusal(saved.error().context("node {}", node.settings().name)));
        reason.empty() ? log_node(LogLevel::info, "resumed from {}", caller)
                       : log_node(LogLevel::info, "drained from {}: {}", caller, reason);
        protocol::Answer answer = with_state(node);
        answer.set_more(wait && !is_idle(node));
        respond(answer);
        if (answer.more()) await_idle();
      });
  return waiting;
}

// A member lists its part of a job only if no other node will list the whole.
protocol::Answer with_jobs(const Node& node, bool also_ended) {
  protocol::Answer answer;
  protocol::JobList& list = *answer.mutable_reply()->mutable_jobs() = node.jobs.list(also_ended);
  auto& jobs = *list.mutable_jobs();
  const auto is_listed_by_others = [&](const protocol::JobInfo& job) {
    if (node.detached.find(job.id())) return true;
    return node.jobs.role_in(job) == protocol::Answer::MEMBER &&
           (node.mesh.is_up(job.submit_node()) || node.mesh.is_up(lead_node_of(job)));
  };
  jobs.erase(std::remove_if(jobs.begin(), jobs.end(), is_listed_by_others), jobs.end());
  node.detached.list(list);
  return answer;
}

protocol::Answer with_role_in(const Node& node, const std::string& id) {
  protocol::Answer answer;
  const Result<protocol::JobInfo> job = node.jobs.describe(id);
  answer.set_keeper(job ? node.jobs.role_in(*job) : protocol::Answer::NONE);
  return answer;
}

protocol::Answer with_cpus_for(const Node& node, const protocol::Part& part) {
  Result<protocol::RankMap::Node> cpus = node.cores.preview(part);
  if (!cpus) return refusal(cpus.error().context("node {}", node.settings().name));
  protocol::Answer answer;
  *answer.mutable_cpus() = std::move(*cpus);
  return answer;
}

void end_part(const Node& node, const protocol::EndPart& order) {
  const std::shared_ptr<Job> job = node.jobs.find(order.job());
  if (!job || (order.attempt() != 0 && job->record().part().attempt() > order.attempt())) return;
  // A job that is no longer listed gets only the node's grace, since nobody could cancel it later.
  order.with_own_grace() ? job->cancel(order.cancel()) : job->cancel_with_node_grace(order.cancel());
}

Work serve_request(const Node& node, const protocol::Call& call, const std::string& caller, const Respond& respond) {
  const protocol::Request& request = call.request();
  if (request.has_show_job()) return show_job(node, call, respond);
  if (request.has_cancel_job()) return cancel_job(node, call, caller, respond);
  if (request.has_signal_job()) return signal_job(node, call, respond);
  if (request.has_attach()) return locate_job(node, call, respond);
  if (request.has_drain()) return drain_node(node, call, caller, respond);
  if (request.has_list_jobs()) return answer_now(respond, with_jobs(node, request.list_jobs().all()));
  return answer_now(respond, refusal(make_error("node {} runs mpid {}, which cannot do that", node.settings().name,
                                                build_info::version)));
}

Work answer_for_branch(const Node& node, protocol::Call call, const Respond& respond) {
  const auto parts = std::make_shared<std::pair<Work, Work>>();
  const protocol::Tree behind = call.behind();
  call.clear_behind();
  const auto pass_on = [&node, &rest = parts->second, call, behind, respond](const Result<protocol::Answer>& own) {
    rest = ask_all(node, behind, call, [own, respond](const std::vector<protocol::Answer>& answers) {
      protocol::Answer all;
      all.set_passed_on(true);
      all.mutable_from_behind()->Add(answers.begin(), answers.end());
      if (own) *all.add_from_behind() = *own;
      respond(all);
    });
  };
  parts->first = node.mesh.call(node.settings().name, call, pass_on);
  return parts;
}

}  // namespace

Work serve_call(const Node& node, const protocol::Call& call, const std::string& caller, const Respond& respond) {
  if (call.has_state()) return answer_now(respond, with_state(node));
  if (call.has_ping()) return answer_now(respond, done());
  if (call.has_examine()) return examine_node(node, call, caller, respond);
  if (call.has_reserve()) return reserve_part(node, call, caller, respond);
  if (call.has_start()) return start_part(node, call, caller, respond);
  if (call.has_pin()) return answer_now(respond, with_cpus_for(node, call.pin()));
  if (call.has_behind()) return answer_for_branch(node, call, respond);
  if (call.has_usage()) return report_usage(node, call.usage(), respond);
  if (call.has_lead()) return lead_job(node, call, caller, respond);
  if (call.has_watch()) return watch_job(node, call, respond);
  if (call.has_find()) return answer_now(respond, with_role_in(node, call.find()));
  if (call.has_end()) {
    end_part(node, call.end());
    return answer_now(respond, done());
  }
  return serve_request(node, call, caller, respond);
}

}  // namespace mpid
