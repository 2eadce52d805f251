// attach and wait. mpid carries no output: the client's socket goes to the lead, or to a relay that dials the lead.
#include "mpid/daemon/clients/requests.hpp"
#include "mpid/daemon/jobs/accounts.hpp"
#include "mpid/daemon/jobs/results.hpp"

namespace mpid {
namespace {

void attach_here(const Node& node, Client& client, const protocol::Call& call) {
  const protocol::Attach& attach = call.request().attach();
  const Result<protocol::JobInfo> job = node.jobs.describe(attach.job());
  const Result<void> allowed = job ? check_owner(call.account(), *job) : job.error();
  if (!allowed) return client.refuse(allowed.error());
  Fd socket = client.accept(job->id());
  if (!socket) return;
  job->has_result() ? tell_result(std::move(socket), job->result())
                    : node.jobs.find(job->id())->follow(std::move(socket), attach.with_output());
}

// A relay is kept like a job, under an id of its own, so it too is contained and outlives a restart.
void start_relay(const Node& node, Client& client, const std::string& origin, const protocol::Call& call,
                 const protocol::LeadAddress& lead) {
  if (Result<void> room = node.jobs.check_room(call.account()); !room) {
    return client.refuse(room.error().context("node {}", node.settings().name));
  }
  protocol::Assignment assignment;
  assignment.set_job(call.request().attach().job());
  assignment.set_job_key(lead.job_key());
  assignment.set_lead_node(origin);
  assignment.set_lead_address(lead.address());
  assignment.set_lead_port(lead.port());
  assignment.mutable_follow()->set_with_output(call.request().attach().with_output());

  protocol::Record record;
  record.set_role(protocol::Assignment::RELAY);
  *record.mutable_account() = call.account();
  protocol::JobInfo& relay = *record.mutable_part()->mutable_job();
  relay.set_id(node.jobs.next_id());
  relay.set_uid(call.account().uid());
  relay.set_user(call.account().name());
  if (Fd socket = client.accept(assignment.job())) {
    node.jobs.add(std::move(record), nullptr)->start(std::move(assignment), std::move(socket));
  }
}

}  // namespace

void attach_to_job(const Node& node, Client& client, const std::string& origin, const protocol::Call& call) {
  if (origin == node.settings().name) return attach_here(node, client, call);
  client.await(node.mesh.call(origin, call, [&node, &client, origin, call](const Result<protocol::Answer>& answer) {
    if (!answer) return client.refuse(answer.error());
    if (answer->has_lead()) return start_relay(node, client, origin, call, answer->lead());
    tell_result(client.accept(call.request().attach().job()), answer->result());
  }));
}

}  // namespace mpid
