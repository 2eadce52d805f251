#include "mpid/supervisor/node/member.hpp"

#include <csignal>

namespace mpid {
namespace {

constexpr std::size_t max_queued_output_bytes = 256 << 10;

}  // namespace

Member::Member(Loop& loop, const protocol::Assignment& assignment, StarterLink& starter)
    : loop_(loop),
      assignment_(assignment),
      starter_(starter),
      branches_(loop, assignment, no_log_,
                {.on_complete =
                     [this] {
                       protocol::ToLead message;
                       message.set_branch_complete(true);
                       send(message);
                     },
                 .on_message = std::bind_front(&Member::send, this),
                 .on_all_gone = std::bind_front(&Member::send_last_words, this)}),
      node_(loop, assignment, std::bind_front(&Member::send_own, this)) {
  using Hello = protocol::LinkHello;
  const auto lose_lead = std::bind_front(&Member::lose_lead, this);
  JobLink::Handlers handlers{
      .connection = {.on_frame = std::bind_front(&Member::receive, this), .on_closed = lose_lead},
      .on_silence = lose_lead};
  control_.emplace(loop, dial_lead(loop, assignment, Hello::CONTROL), Hello::CONTROL, node_timeout_of(assignment),
                   handlers);
  handlers.connection.on_drained = [this] { pause_output(false); };
  // The control link can still report it.
  handlers.on_silence = [this](const Error& why) { cancel(loss_of_lead(why)); };
  streams_.emplace(loop, dial_lead(loop, assignment, Hello::STREAMS), Hello::STREAMS, node_timeout_of(assignment),
                   handlers);
  if (branches_.all_gone()) return;
  branches_.expect_members();
  listen();
}

void Member::listen() {
  const Result<std::uint16_t> port = branches_.listen();
  port ? starter_.report_listening(*port) : cancel(make_refusal(port.error().context("node {}", assignment_.node())));
}

void Member::receive_order(const protocol::ToSupervisor& order, Fd /*client*/) {
  if (order.has_listen()) listen();
}

void Member::cancel(const Cause& cause) {
  protocol::ToLead message;
  *message.mutable_cancel() = cause;
  send(message);
  node_.terminate(cause.at_once() ? SIGKILL : SIGTERM);
}

void Member::receive(const std::string& frame) {
  heard_lead_ = true;
  protocol::ToNode message;
  if (!message.ParseFromString(frame)) return lose_lead(Error{"it sent a damaged message"});
  if (message.has_to()) {
    const protocol::NodeRange& to = message.to();
    branches_.send(to.first(), to.last(), message);
    if (message.has_terminate()) branches_.stop_waiting();
    if (to.first() > assignment_.number()) return;
  }
  node_.receive(std::move(message));
}

void Member::send_own(protocol::ToLead message) {
  if (!message.has_finished() && !message.has_output_ended()) return send(message);
  finished_ |= message.has_finished();
  if (message.has_finished()) usage_ = message.finished();
  last_words_.push_back(std::move(message));
  if (branches_.all_gone()) send_last_words();
}

void Member::send_last_words() {
  for (const protocol::ToLead& message : std::exchange(last_words_, {})) send(message);
  exit_if_done();
}

void Member::send(const protocol::ToLead& message) {
  if (!control_ || !streams_) return;
  if (!message.has_output() && !message.has_output_ended()) return control_->send(message.SerializeAsString());
  streams_->send(message.SerializeAsString());
  if (streams_->queued_bytes() > max_queued_output_bytes) pause_output(true);
}

void Member::pause_output(bool paused) {
  node_.pause_output(paused);
  branches_.pause_output(paused);
}

void Member::lose_lead(const Error& why) {
  // Without descriptors a member has ended itself by now, and only its daemon can tell the lead why.
  if (!finished_ || (!heard_lead_ && why.error_number() == EMFILE)) {
    lost_lead_ = loss_of_lead(why);
    if (!heard_lead_) send_cause(*lost_lead_);
  }
  control_.reset();
  streams_.reset();
  branches_.close();
  node_.pause_output(false);
  node_.lose_lead();
  exit_if_done();
}

Cause Member::loss_of_lead(const Error& why) const {
  const std::string via = assignment_.via_node().empty() ? "" : ", by way of node " + assignment_.via_node();
  Cause cause = make_refusal(fmt::format("node {} lost the job's lead on node {}{}: {}", assignment_.node(),
                                         assignment_.lead_node(), via, why.message()));
  cause.set_lost_lead(true);
  return cause;
}

// Sends on both links: if only one of them connected, the lead would otherwise see it close without a reason.
void Member::send_cause(const Cause& cause) {
  protocol::ToLead message;
  *message.mutable_cancel() = cause;
  control_->send(message.SerializeAsString());
  streams_->send(message.SerializeAsString());
}

// The lead closes first: if we did, TCP could discard output that it has not read yet.
void Member::exit_if_done() {
  if (!finished_ || control_) return;
  if (lost_lead_) {
    protocol::JobResult result = make_result(*std::exchange(lost_lead_, std::nullopt));
    *result.add_usage() = usage_;
    starter_.report_result(result);
  }
  loop_.stop();
}

}  // namespace mpid
