#include "mpid/daemon/clients/requests.hpp"

#include "mpid/base/build_info.hpp"
#include "mpid/daemon/cluster_view.hpp"
#include "mpid/daemon/detached/detached_jobs.hpp"
#include "mpid/daemon/doctor/checkup.hpp"
#include "mpid/daemon/jobs/accounts.hpp"
#include "mpid/daemon/launches/keeper.hpp"
#include "mpid/protocol/job_settings.hpp"

namespace mpid {
namespace {

protocol::Call call_with(const Node& node, const protocol::Request& request, const protocol::Account& account) {
  protocol::Call call;
  *call.mutable_account() = account;
  *call.mutable_request() = request;
  call.set_asked_at(node.settings().name);
  return call;
}

void ask_keeper(const Node& node, Client& client, const std::string& job, const protocol::Request& request) {
  const auto named = [&node, &client, job, request](const Result<protocol::Account>& account) {
    if (!account) return client.refuse(account.error().context("node {}", node.settings().name));
    const protocol::Call call = call_with(node, request, *account);
    if (request.has_attach()) return attach_to_job(node, client, call);
    const auto least = request.has_signal_job() ? protocol::Answer::LEAD : protocol::Answer::MEMBER;
    client.await(call_keeper(node, job, least, call, [&client](const Result<protocol::Answer>& answer) {
      answer ? client.reply(answer->reply()) : client.refuse(answer.error());
    }));
  };
  client.await(name_account(node.loop, node.settings(), client.account(), named));
}

void reload(const Node& node, Client& client) {
  if (!is_admin(client.account())) return client.refuse(Error{"only root may have the settings reloaded"});
  const auto interest = std::make_shared<Lifetime>();
  client.await(interest);
  node.reload(interest->guard([&client](const Result<void>& applied) {
    applied ? client.reply(done().reply()) : client.refuse(applied.error());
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
  node.detached.count(metrics);
  metrics.set_slots(node.cores.slots());
  metrics.set_cores_in_use(node.cores.cores_in_use());
  *metrics.mutable_nodes() = list_nodes(node);
  return reply;
}

protocol::Reply settings_of(const Node& node) {
  protocol::Reply reply;
  add_settings(node.configuration.values, *reply.mutable_settings()->mutable_settings());
  return reply;
}

}  // namespace

void serve_client(const Node& node, Client& client, const protocol::Request& request) {
  if (request.has_submit()) return submit_job(node, client, request.submit());
  if (request.has_dry_run()) return map_job(node, client, request.dry_run());
  if (request.has_attach()) return ask_keeper(node, client, request.attach().job(), request);
  if (request.has_show_job()) return ask_keeper(node, client, request.show_job(), request);
  if (request.has_cancel_job()) return ask_keeper(node, client, request.cancel_job(), request);
  if (request.has_signal_job()) return ask_keeper(node, client, request.signal_job().job(), request);
  if (request.has_list_jobs()) return list_jobs(node, client, call_with(node, request, client.account()));
  if (request.has_drain()) return drain_nodes(node, client, call_with(node, request, client.account()));
  if (request.has_reload()) return reload(node, client);
  if (request.has_doctor()) return run_checkup(node, client);
  if (request.has_metrics()) return client.reply(metrics_of(node));
  if (request.has_show_settings()) return client.reply(settings_of(node));
  if (request.has_list_nodes()) {
    protocol::Reply reply;
    *reply.mutable_nodes() = list_nodes(node);
    return client.reply(reply);
  }
  client.refuse(make_error("the running mpid {} cannot do that; restart it if it was upgraded", build_info::version));
}

}  // namespace mpid
