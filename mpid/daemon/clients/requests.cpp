#include "mpid/daemon/clients/requests.hpp"

#include <algorithm>

#include "mpid/base/build_info.hpp"
#include "mpid/base/text.hpp"
#include "mpid/daemon/doctor/checkup.hpp"
#include "mpid/daemon/jobs/accounts.hpp"
#include "mpid/daemon/launches/plan.hpp"
#include "mpid/protocol/job_settings.hpp"

namespace mpid {
namespace {

using Answers = std::vector<Result<protocol::Answer>>;

protocol::Call call_with(const protocol::Request& request, const protocol::Account& account) {
  protocol::Call call;
  *call.mutable_account() = account;
  *call.mutable_request() = request;
  return call;
}

Result<std::string> origin_of(const Node& node, const std::string& job) {
  if (is_job_id(job)) {
    for (const std::string& name : node.mesh.nodes()) {
      if (was_taken_by(job, name)) return name;
    }
  }
  return make_error("there is no job {}; 'mpictl jobs --all' lists them", in_quotes(job));
}

void ask_origin(const Node& node, Client& client, const std::string& job, const protocol::Request& request) {
  const Result<std::string> origin = origin_of(node, job);
  if (!origin) return client.refuse(origin.error());
  const auto named = [&node, &client, origin = *origin, request](const Result<protocol::Account>& account) {
    if (!account) return client.refuse(account.error().context("node {}", node.settings().name));
    const protocol::Call call = call_with(request, *account);
    if (request.has_attach()) return attach_to_job(node, client, origin, call);
    client.await(node.mesh.call(origin, call, [&client](const Result<protocol::Answer>& answer) {
      answer ? client.reply(answer->reply()) : client.refuse(answer.error());
    }));
  };
  client.await(name_account(node.loop, node.settings(), client.account(), named));
}

void list_jobs(const Node& node, Client& client, const protocol::Request& request) {
  std::vector<Mesh::NodeCall> calls;
  protocol::Reply known_gaps;
  known_gaps.mutable_jobs();
  for (const std::string& name : node.mesh.nodes()) {
    node.mesh.is_up(name) ? calls.push_back({name, call_with(request, client.account())})
                          : known_gaps.mutable_jobs()->add_gaps(fmt::format("node {} is down", name));
  }
  client.await(node.mesh.gather(std::move(calls), [&client, known_gaps](const Answers& answers) {
    protocol::Reply reply = known_gaps;
    protocol::JobList& list = *reply.mutable_jobs();
    for (const Result<protocol::Answer>& answer : answers) {
      answer ? list.MergeFrom(answer->reply().jobs()) : list.add_gaps(answer.error().message());
    }
    client.reply(reply);
  }));
}

void drain_nodes(const Node& node, Client& client, protocol::Request request) {
  const Result<std::vector<HostEntry>> named = named_nodes(node, request.drain().hosts());
  if (!named) return client.refuse(named.error());
  request.mutable_drain()->clear_hosts();
  std::vector<Mesh::NodeCall> calls;
  for (const HostEntry& host : *named) calls.push_back({host.name, call_with(request, client.account())});
  client.await(node.mesh.gather(std::move(calls), [&client](const Answers& answers) {
    const auto has_failed = [](const Result<protocol::Answer>& answer) { return !answer; };
    const auto failures = static_cast<std::size_t>(std::count_if(answers.begin(), answers.end(), has_failed));
    protocol::Reply reply;
    reply.set_done(true);
    if (failures == 0) return client.reply(reply);
    const Error& first = std::find_if(answers.begin(), answers.end(), has_failed)->error();
    client.refuse(failures == answers.size()
                      ? first
                      : first.context("{} of {} nodes were left as they were", failures, answers.size()));
  }));
}

void run_checkup(const Node& node, Client& client) {
  const auto named = [&node, &client](const Result<protocol::Account>& account) {
    client.await(
        check_cluster(node, account ? *account : client.account(), [&client](const protocol::Checkup& checkup) {
          protocol::Reply reply;
          *reply.mutable_checkup() = checkup;
          client.reply(reply);
        }));
  };
  client.await(name_account(node.loop, node.settings(), client.account(), named));
}

protocol::Reply metrics_of(const Node& node) {
  protocol::Reply reply;
  protocol::Metrics& metrics = *reply.mutable_metrics() = node.jobs.metrics();
  metrics.set_slots(node.cores.slots());
  metrics.set_cores_in_use(node.cores.cores_in_use());
  *metrics.mutable_nodes() = node.list_nodes();
  return reply;
}

protocol::Reply settings_of(const Node& node) {
  protocol::Reply reply;
  add_settings(node.configuration.values, *reply.mutable_settings()->mutable_settings());
  return reply;
}

}  // namespace

void serve_client(const Node& node, Launches& launches, Client& client, const protocol::Request& request) {
  if (request.has_submit()) return submit_job(node, launches, client, request.submit());
  if (request.has_attach()) return ask_origin(node, client, request.attach().job(), request);
  if (request.has_show_job()) return ask_origin(node, client, request.show_job(), request);
  if (request.has_cancel_job()) return ask_origin(node, client, request.cancel_job(), request);
  if (request.has_signal_job()) return ask_origin(node, client, request.signal_job().job(), request);
  if (request.has_list_jobs()) return list_jobs(node, client, request);
  if (request.has_drain()) return drain_nodes(node, client, request);
  if (request.has_doctor()) return run_checkup(node, client);
  if (request.has_metrics()) return client.reply(metrics_of(node));
  if (request.has_show_settings()) return client.reply(settings_of(node));
  if (request.has_list_nodes()) {
    protocol::Reply reply;
    *reply.mutable_nodes() = node.list_nodes();
    return client.reply(reply);
  }
  client.refuse(make_error("the running mpid {} cannot do that; restart it if it was upgraded", build_info::version));
}

}  // namespace mpid
