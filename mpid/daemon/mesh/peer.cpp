#include "mpid/daemon/mesh/peer.hpp"

#include <utility>

#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds idle_link_lifetime = 10min;
constexpr std::chrono::milliseconds down_node_timeout = 2500ms;  // allows for one lost SYN

}  // namespace

Peer::Peer(const LinkContext& context, NodeEntry entry, OnReachability on_reachability)
    : context_(context), entry_(std::move(entry)), on_reachability_(std::move(on_reachability)) {}

Peer::~Peer() { disconnect(Error{"its entry in the nodes setting has changed"}); }

Work Peer::call(protocol::Call call, OnAnswer on_answer) {
  const std::uint64_t id = ++last_call_;
  const auto open = std::make_shared<OpenCall>();
  open->on_answer = std::move(on_answer);
  open->abandon = lifetime_.guard([this, id] { abandon(id); });
  call.set_id(id);
  *open->frame.mutable_call() = std::move(call);
  calls_[id] = open.get();
  idle_ticks_ = 0;
  link_ ? link_->send(open->frame.SerializeAsString()) : connect();
  return open;
}

void Peer::abandon(std::uint64_t id) {
  if (calls_.erase(id) == 0 || !link_) return;
  protocol::MeshFrame frame;
  frame.set_abandon(id);
  link_->send(frame.SerializeAsString());
}

// A node learns that we believe it down only from our Hello, so an idle link is reopened.
void Peer::probe() {
  if (calls_.empty()) link_.reset();
  connect();
}

bool Peer::check() {
  if (neighbour_ || !calls_.empty()) return false;
  protocol::Call ping;
  ping.set_ping(true);
  check_ = call(std::move(ping), [](const Result<protocol::Answer>& /*answer*/) {});
  return true;
}

void Peer::connect() {
  if (link_ || dialler_) return;
  const bool expected = !trouble_ && context_.membership.is_up(entry_.name);
  const auto timeout = expected ? context_.node_timeout : std::min(context_.node_timeout, down_node_timeout);
  dialler_ = std::make_unique<Dialler>(context_, entry_, timeout,
                                       [this](Result<Dialler::Opened> result) { opened(std::move(result)); });
}

void Peer::opened(Result<Dialler::Opened> opened) {
  dialler_.reset();
  if (!opened) return unreachable(opened.error());
  link_ = std::move(opened->connection);
  link_->start({.on_frame = [this](const std::string& frame) { receive(frame); },
                .on_closed = [this](const Error& why) { closed(why); }},
               max_mesh_frame_bytes);
  incarnation_ = opened->hello.self().incarnation();
  silent_ticks_ = idle_ticks_ = 0;
  for (const auto& [id, open] : calls_) link_->send(open->frame.SerializeAsString());
  if (neighbour_) send_heartbeat(context_.membership.everything());
  const bool had_trouble = std::exchange(trouble_, std::nullopt).has_value();
  context_.hear_hello(opened->hello);
  if (had_trouble) on_reachability_(*this);
}

void Peer::receive(const std::string& frame) {
  protocol::MeshFrame message;
  if (!message.ParseFromString(frame)) return unreachable(Error{"it does not speak our protocol"});
  silent_ticks_ = 0;
  for (const protocol::NodeState& state : message.gossip().nodes()) context_.hear(state);
  const protocol::Answer& answer = message.answer();
  if (answer.has_state()) context_.hear(answer.state());
  const auto found = calls_.find(answer.id());
  if (found == calls_.end()) return;
  const OnAnswer on_answer = found->second->on_answer;  // a copy, since it may release the call
  if (!answer.more()) calls_.erase(found);
  on_answer(outcome_of(answer));
}

// A closed link does not mean that the node is down: its daemon may have dropped an old key. Dialling again finds out.
void Peer::closed(const Error& why) {
  disconnect(why);
  if (neighbour_ && std::exchange(may_redial_, false)) connect();
}

void Peer::unreachable(const Error& why) {
  disconnect(why);
  silent_ = why.error_number() == ETIMEDOUT || why.error_number() == EHOSTUNREACH;
  if (!std::exchange(trouble_, printable(why.message()))) on_reachability_(*this);
}

void Peer::disconnect(const Error& why) {
  link_.reset();
  const Error error{fmt::format("node {} is down: {}", entry_.name, printable(why.message())), why.error_number()};
  for (const auto& [id, open] : std::exchange(calls_, {})) {
    context_.loop.post(open->lifetime, [on_answer = open->on_answer, error] { on_answer(error); });
  }
}

void Peer::heard_of(Membership::Change change) {
  using enum Membership::Change;
  if (change == went_down) {
    check_.reset();
    // An idle link would never learn that the node lost its power. A busy one finds out for itself.
    if (calls_.empty()) link_.reset();
  }
  if (change != came_up && change != restarted) return;
  if (link_ && incarnation_ != context_.membership.find(entry_.name)->incarnation()) {
    disconnect(Error{"its daemon has restarted"});
  }
  // A dial or a silence that began before the node came back would make us declare it down again.
  silent_ticks_ = 0;
  if (trouble_ || dialler_) {
    dialler_.reset();
    connect();
  }
}

void Peer::set_neighbour(bool neighbour) {
  if (std::exchange(neighbour_, neighbour) || !neighbour) return;
  link_ ? send_heartbeat(context_.membership.everything()) : connect();
}

void Peer::spread(const std::string& gossip_frame) {
  if (neighbour_ && link_) link_->send(gossip_frame);
}

void Peer::send_heartbeat(protocol::Gossip gossip) {
  gossip.set_heartbeat(true);
  gossip.set_watching(neighbour_);
  protocol::MeshFrame frame;
  *frame.mutable_gossip() = std::move(gossip);
  link_->send(frame.SerializeAsString());
}

void Peer::tick() {
  may_redial_ = true;
  if (!link_) {
    if (neighbour_) connect();
  } else if (!neighbour_ && calls_.empty()) {
    if (++idle_ticks_ * context_.tick() >= idle_link_lifetime) link_.reset();
  } else if (++silent_ticks_ * context_.tick() >= context_.node_timeout) {
    unreachable(Error{"it has been silent for " + format_duration(context_.node_timeout), ETIMEDOUT});
  } else {
    send_heartbeat();
  }
}

}  // namespace mpid
