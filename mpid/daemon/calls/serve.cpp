#include "mpid/daemon/calls/serve.hpp"

#include <algorithm>

#include "mpid/base/build_info.hpp"
#include "mpid/base/text.hpp"
#include "mpid/containment/usage.hpp"
#include "mpid/daemon/doctor/examination.hpp"
#include "mpid/daemon/jobs/accounts.hpp"
#include "mpid/daemon/tree/ask_all.hpp"
#include "mpid/service/log.hpp"

namespace mpid {
namespace {

Work answer_now(const Respond& respond, protocol::Answer answer) {
  respond(std::move(answer));
  return nullptr;
}

protocol::Answer with_state(const Node& node) {
  protocol::Answer answer = done();
  *answer.mutable_state() = node.mesh.publish();
  return answer;
}

Work report_usage(const Node& node, const std::string& id, const Respond& respond) {
  const std::shared_ptr<Job> job = node.jobs.find(id);
  if (!job || job->record().cgroup().empty()) return answer_now(respond, done());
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
  if (!is_admin(call.account())) return answer_now(respond, refusal(Error{"only root may drain or resume a node"}));
  const std::string stated = printable(trimmed(order.reason()).substr(0, Drain::max_reason_bytes));
  const std::string reason = order.resume() ? "" : stated.empty() ? "no reason was given" : stated;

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
  node.drain.set(reason, [&node, reason, caller, respond, wait = order.wait(), await_idle](const Result<void>& saved) {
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

Work serve_request(const Node& node, const protocol::Call& call, const std::string& caller, const Respond& respond) {
  const protocol::Request& request = call.request();
  if (request.has_show_job()) return show_job(node, request.show_job(), respond);
  if (request.has_cancel_job()) return cancel_job(node, call, caller, respond);
  if (request.has_signal_job()) return signal_job(node, call, respond);
  if (request.has_attach()) return locate_job(node, call, respond);
  if (request.has_drain()) return drain_node(node, call, caller, respond);
  if (request.has_list_jobs()) {
    protocol::Answer answer;
    *answer.mutable_reply()->mutable_jobs() = node.jobs.list(request.list_jobs().all());
    return answer_now(respond, std::move(answer));
  }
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
  if (call.has_behind()) return answer_for_branch(node, call, respond);
  if (call.has_usage()) return report_usage(node, call.usage(), respond);
  if (call.has_end()) {
    // The job is no longer listed, so nobody could cancel it later; it gets only the node's grace.
    if (const std::shared_ptr<Job> job = node.jobs.find(call.end().job()))
      job->cancel_with_node_grace(call.end().cancel());
    return answer_now(respond, done());
  }
  return serve_request(node, call, caller, respond);
}

}  // namespace mpid
