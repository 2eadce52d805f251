#include "mpid/daemon/mesh/incoming_link.hpp"

#include <utility>

namespace mpid {

IncomingLink::IncomingLink(const LinkContext& context, std::unique_ptr<TlsConnection> link, Admit admit)
    : context_(context),
      link_(std::move(link)),
      admit_(std::move(admit)),
      calls_(std::make_unique<OpenCalls>(context.loop, context.serve)) {
  link_->start({.on_frame = [this](const std::string& frame) { receive(frame); },
                .on_closed = [this](const Error& /*why*/) { close(); }},
               max_mesh_frame_bytes);
}

void IncomingLink::receive(const std::string& frame) {
  protocol::MeshFrame message;
  if (!message.ParseFromString(frame) || message.has_hello() == welcome_) return close();
  silent_ticks_ = 0;
  if (message.has_hello()) return greet(message.hello());
  if (message.has_gossip()) return hear(message.gossip());
  if (message.has_abandon()) return calls_->abandon(message.abandon());
  if (!message.has_call()) return;
  calls_->open(message.call(), node_, [this](protocol::Answer answer) {
    protocol::MeshFrame reply;
    *reply.mutable_answer() = std::move(answer);
    send(reply);
  });
}

// After a refusal the dialler closes the link, so that it can read the cause first.
void IncomingLink::greet(const protocol::Hello& hello) {
  Result<void> admitted = check_version(hello);
  if (admitted && hello.to() != context_.membership.own().name()) admitted = Error{"it is another node"};
  if (admitted) {
    node_ = hello.self().name();
    admitted = admit_(*this);
  }
  welcome_ = static_cast<bool>(admitted);
  if (welcome_) context_.hear_hello(hello);
  protocol::MeshFrame reply;
  *reply.mutable_hello() = context_.hello(node_);
  reply.mutable_hello()->set_refusal(admitted.error().message());
  send(reply);
}

void IncomingLink::hear(const protocol::Gossip& gossip) {
  for (const protocol::NodeState& state : gossip.nodes()) context_.hear(state);
  if (!gossip.heartbeat()) return;
  // A neighbour's first heartbeat brings all that it knows, and gets the same in return.
  watching_ = gossip.watching();
  protocol::MeshFrame reply;
  *reply.mutable_gossip() = gossip.nodes().empty() ? protocol::Gossip{} : context_.membership.everything();
  send(reply);
}

void IncomingLink::send(const protocol::MeshFrame& frame) {
  if (link_) link_->send(frame.SerializeAsString());
}

void IncomingLink::spread(const std::string& gossip_frame) {
  if (link_ && watching_) link_->send(gossip_frame);
}

void IncomingLink::tick() {
  if (!link_) return;
  if (link_->queued_bytes() > 4 * max_mesh_frame_bytes) return close();
  if (welcome_ && !watching_ && calls_->empty()) return;  // no heartbeats are due
  // The dialler's ticks may be longer than ours.
  if (++silent_ticks_ * context_.tick() < context_.node_timeout + LinkContext::longest_tick) return;
  if (welcome_ && calls_->empty()) {
    watching_ = false;  // it has found another neighbour, and may still have a call on its way
    silent_ticks_ = 0;
  } else {
    close();
  }
}

void IncomingLink::close() {
  link_.reset();
  calls_.reset();
}

}  // namespace mpid
