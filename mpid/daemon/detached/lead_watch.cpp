#include "mpid/daemon/detached/lead_watch.hpp"

#include <utility>

#include "mpid/daemon/jobs/results.hpp"
#include "mpid/daemon/tree/member_starts.hpp"
#include "mpid/event/deadline.hpp"
#include "mpid/protocol/link.pb.h"
#include "mpid/protocol/protocol.hpp"

namespace mpid {

LeadWatch::LeadWatch(const Node& node, protocol::Part& part, Handlers handlers)
    : node_(node), part_(part), handlers_(std::move(handlers)) {
  ask();
}

void LeadWatch::ask() {
  call_ = node_.mesh.call(part_.job().lead_node(), handlers_.make_call(), std::bind_front(&LeadWatch::hear, this));
}

void LeadWatch::hear(const Result<protocol::Answer>& answer) {
  const Handlers handlers = handlers_;
  if (answer) {
    give_up_at_.reset();
    link_.reset();
    if (answer->has_lead()) *part_.mutable_lead() = answer->lead();
    return handlers.on_answer(*answer);
  }
  const bool is_listed = std::ranges::count(node_.mesh.nodes(), part_.job().lead_node()) > 0;
  if (is_refusal(answer.error()) && is_listed) return handlers.on_lost(answer.error());
  if (!give_up_at_) {
    // A silence has taken node_timeout already.
    const auto patience = answer.error().error_number() == ETIMEDOUT ? time_for_a_restart(node_.settings())
                                                                     : node_.settings().node_timeout;
    give_up_at_ = Clock::now() + patience;
    if (part_.lead().port() != 0) dial_lead(patience);
  }
  if (!link_ && Clock::now() > *give_up_at_) return handlers.on_lost(answer.error());
  retry_.start(retry_delay, [this] { ask(); });
}

void LeadWatch::dial_lead(std::chrono::milliseconds timeout) {
  const protocol::LeadAddress& lead = part_.lead();
  link_ = TlsConnection::dial(node_.loop, {lead.address(), static_cast<std::uint16_t>(lead.port())}, lead.job_key(),
                              timeout);
  protocol::LinkHello hello;
  hello.set_version(protocol::version);
  hello.set_purpose(protocol::LinkHello::FOLLOW);
  hello.set_node(node_.settings().name);
  link_->send(hello.SerializeAsString());
  link_->start({.on_frame = std::bind_front(&LeadWatch::hear_lead, this),
                .on_closed = [this](const Error& /*why*/) { link_.reset(); }},
               2 * max_result_bytes(part_.job()));
  start_deadline(silence_, timeout + node_.settings().node_timeout, [this] { link_.reset(); });
}

void LeadWatch::hear_lead(const std::string& frame) {
  start_deadline(silence_, node_.settings().node_timeout, [this] { link_.reset(); });
  if (protocol::ToClient message; message.ParseFromString(frame) && message.has_result())
    Handlers{handlers_}.on_result(vetted(message.result(), part_.job()));
}

}  // namespace mpid
