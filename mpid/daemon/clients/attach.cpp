// attach and wait. mpid carries no output: the client's socket goes to the lead, or to a relay that dials the lead.
#include "mpid/daemon/clients/requests.hpp"
#include "mpid/daemon/jobs/results.hpp"
#include "mpid/daemon/launches/keeper.hpp"

namespace mpid {
namespace {

void attach_here(const Node& node, Client& client, const protocol::Attach& attach) {
  const Result<protocol::JobInfo> ended = node.jobs.describe(attach.job());
  const std::shared_ptr<Job> job = node.jobs.find(attach.job());
  Fd socket = client.accept(attach.job());
  if (socket && job) return job->follow(std::move(socket), attach.with_output());
  if (socket && ended) tell_result(std::move(socket), ended->result());
}

// A relay is kept like a job, under an id of its own, so it too is contained and outlives a restart.
void start_relay(const Node& node, Client& client, const protocol::Call& call, const protocol::LeadAddress& lead) {
  if (Result<void> room = node.jobs.check_room(call.account()); !room) {
    return client.refuse(room.error().context("node {}", node.settings().name));
  }
  protocol::Assignment assignment;
  assignment.set_job(call.request().attach().job());
  assignment.set_job_key(lead.job_key());
  assignment.set_lead_node(lead.node().empty() ? "that took the job" : lead.node());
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

void attach_to_job(const Node& node, Client& client, const protocol::Call& call) {
  const auto located = [&node, &client, call](const Result<protocol::Answer>& answer) {
    const protocol::Attach& attach = call.request().attach();
    if (!answer) return client.refuse(answer.error());
    if (answer->lead().node() == node.settings().name) return attach_here(node, client, attach);
    if (answer->has_lead()) return start_relay(node, client, call, answer->lead());
    if (answer->has_result()) return tell_result(client.accept(attach.job()), answer->result());
    protocol::ToClient message;
    message.mutable_inspection()->add_gaps("the job has not started yet");
    tell(client.accept(attach.job()), message);
  };
  client.await(call_keeper(node, call.request().attach().job(), protocol::Answer::LEAD, call, located));
}

}  // namespace mpid
