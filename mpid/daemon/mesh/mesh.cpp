#include "mpid/daemon/mesh/mesh.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "mpid/base/hash.hpp"
#include "mpid/base/text.hpp"
#include "mpid/base/wall_clock.hpp"
#include "mpid/event/tls_session.hpp"
#include "mpid/service/log.hpp"

namespace mpid {
namespace {

using namespace std::chrono_literals;

constexpr auto spread_delay = 10ms;  // so that changes which come together are sent together
constexpr std::size_t probes_per_tick = 4;
constexpr std::size_t checks_per_loss = 8;
constexpr std::size_t max_probes = 16;  // under way at once

NodeEntry with_port(NodeEntry entry, const NodeSettings& settings) {
  if (entry.port == 0) entry.port = settings.port;
  return entry;
}

}  // namespace

Mesh::Mesh(Loop& loop, const std::string& own_name, Hooks hooks)
    : hooks_(std::move(hooks)),
      membership_(own_name, wall_clock_ms() * 1000),
      context_{loop, membership_, hooks_.serve, [this](const protocol::NodeState& state) { hear(state); }},
      tick_timer_(loop),
      neighbour_timer_(loop),
      publish_timer_(loop),
      spread_timer_(loop) {}

Mesh::~Mesh() = default;

Result<void> Mesh::configure(const NodeSettings& settings, std::vector<std::string> keys) {
  if (settings.nodes.size() > 1) {
    const auto is_own = [&](const NodeEntry& entry) { return entry.name == own_name(); };
    const NodeEntry own = with_port(*std::find_if(settings.nodes.begin(), settings.nodes.end(), is_own), settings);
    // Daemons that share a machine may differ in their loopback address alone.
    const Endpoint endpoint{is_loopback(own.address) ? own.address : "", own.port};
    if (Result<void> listening = listen(endpoint, keys); !listening) return listening;
    stated_address_ = is_numeric_address(own.address) ? own.address : "";
  } else {
    listener_.reset();
    stated_address_ = dialled_address_ = "";
  }
  context_.keys = std::move(keys);
  context_.node_timeout = settings.node_timeout;
  replace_peers(settings);
  drop_links_with_old_keys();
  publish();
  choose_neighbours();
  tick();
  return {};
}

Result<void> Mesh::listen(const Endpoint& endpoint, const std::vector<std::string>& keys) {
  if (listener_ && endpoint.text() == listening_at_.text()) {
    listener_->set_keys(keys);
    return {};
  }
  if (Result<void> prepared = prepare_tls(); !prepared) return prepared;
  Result<Fd> socket = listen_tcp(endpoint.address, {endpoint.port, endpoint.port});
  if (!socket) return socket.error();
  listener_ = std::make_unique<TlsListener>(context_.loop, std::move(*socket), keys, [this](auto link) {
    incoming_links_.emplace_back(context_, std::move(link), [this](IncomingLink& incoming) { return admit(incoming); });
  });
  listening_at_ = endpoint;
  return {};
}

void Mesh::replace_peers(const NodeSettings& settings) {
  auto old_peers = std::exchange(peers_, {});
  names_.clear();
  for (const NodeEntry& listed : settings.nodes) {
    names_.push_back(listed.name);
    if (listed.name == own_name()) continue;
    const NodeEntry entry = with_port(listed, settings);
    std::unique_ptr<Peer>& peer = peers_[entry.name] = std::move(old_peers[entry.name]);
    old_peers.erase(entry.name);
    if (!peer || peer->entry().address != entry.address || peer->entry().port != entry.port) {
      peer = std::make_unique<Peer>(context_, entry, [this](Peer& changed) { reachability_changed(changed); });
    }
  }
  if (names_.empty()) names_ = {own_name()};
  for (const auto& [name, peer] : old_peers) membership_.forget(name);

  ring_.clear();
  for (const auto& [name, peer] : peers_) ring_.push_back(peer.get());
  std::rotate(ring_.begin(), ring_.begin() + std::distance(peers_.begin(), peers_.upper_bound(own_name())),
              ring_.end());
}

void Mesh::drop_links_with_old_keys() {
  const auto is_stale = [this](const TlsConnection* link) {
    return link != nullptr && std::count(context_.keys.begin(), context_.keys.end(), link->key()) == 0;
  };
  for (Peer* peer : ring_) {
    if (is_stale(peer->link())) peer->disconnect(Error{"the key of its link was withdrawn"});
  }
  for (IncomingLink& incoming : incoming_links_) {
    if (is_stale(incoming.link()) || (!incoming.node().empty() && !peers_.contains(incoming.node()))) incoming.close();
  }
}

Result<void> Mesh::admit(IncomingLink& incoming) {
  if (!peers_.contains(incoming.node())) return make_error("its nodes setting does not list {}", incoming.node());
  for (IncomingLink& other : incoming_links_) {
    if (&other != &incoming && other.node() == incoming.node()) other.close();
  }
  dialled_address_ = incoming.link()->local().address;
  return {};
}

bool Mesh::is_up(const std::string& node) const {
  const auto peer = peers_.find(node);
  return membership_.is_up(node) && (peer == peers_.end() || !peer->second->trouble());
}

protocol::NodeState Mesh::state_of(const std::string& node) const {
  const protocol::NodeState* known = membership_.find(node);
  protocol::NodeState state = node == own_name() ? hooks_.own_state() : known ? *known : protocol::NodeState{};
  state.set_name(node);
  state.set_down(!is_up(node));
  if (known == nullptr) state.set_reason("it has not been heard from");
  if (const auto peer = peers_.find(node); peer != peers_.end() && peer->second->trouble()) {
    state.set_reason(peer->second->trouble().value_or(""));
  }
  return state;
}

// Our own host name is never resolved for this, since a stock /etc/hosts maps it to 127.0.1.1.
std::string Mesh::own_address() const {
  if (!stated_address_.empty()) return stated_address_;
  if (!dialled_address_.empty()) return dialled_address_;
  const auto linked = std::find_if(ring_.begin(), ring_.end(), [](const Peer* peer) { return peer->link(); });
  return linked == ring_.end() ? "" : (*linked)->link()->local().address;
}

std::uint64_t Mesh::keys_hash() const {
  std::uint64_t hash = 0;
  for (const std::string& key : std::set<std::string>{context_.keys.begin(), context_.keys.end()})
    hash += stable_hash(tls_key_name(key));
  return hash;
}

void Mesh::hear(const protocol::NodeState& state) {
  const auto peer = peers_.find(state.name());
  if (peer == peers_.end() && state.name() != own_name()) return;
  const Membership::Change change = membership_.merge(state);
  spread_soon();
  if (change != Membership::Change::none) hooks_.on_news(state);
  if (change == Membership::Change::none || change == Membership::Change::details) return;
  peer->second->heard_of(change);
  note_change(state.name());
}

// A failure is gossiped once. If only this daemon cannot reach the node, the node refutes it, and it is not gossiped
// again.
void Mesh::reachability_changed(Peer& peer) {
  if (peer.is_silent() && membership_.is_up(peer.entry().name)) check_nodes_after(peer);
  if (const auto& trouble = peer.trouble()) membership_.declare_down(peer.entry().name, *trouble);
  spread_soon();
  note_change(peer.entry().name);
}

// The loss of a switch or a rack takes out a run of nodes, including those that watched them. Each loss starts several
// checks, so the time to find them all grows only with the logarithm of their number.
void Mesh::check_nodes_after(const Peer& lost) {
  const auto first = static_cast<std::size_t>(std::find(ring_.begin(), ring_.end(), &lost) - ring_.begin());
  for (std::size_t step = 1, checks = 0; step < ring_.size() && checks < checks_per_loss; ++step) {
    Peer& peer = *ring_[(first + step) % ring_.size()];
    if (is_up(peer.entry().name) && peer.check()) ++checks;
  }
}

void Mesh::note_change(const std::string& node) {
  const bool up = is_up(node);
  const auto [logged, is_first] = logged_as_up_.try_emplace(node, up);
  if (std::exchange(logged->second, up) == up && !is_first) return;
  up ? log_node(LogLevel::info, "node {} is up", node)
     : log_node(LogLevel::warning, "node {} is down: {}", node, state_of(node).reason());
  if (neighbour_timer_.running()) return;
  neighbour_timer_.start(0s, [this] {
    choose_neighbours();
    hooks_.on_change();
  });
}

void Mesh::choose_neighbours() {
  const auto far = static_cast<std::size_t>(std::sqrt(ring_.size()));
  std::size_t nodes_up = 0;
  for (Peer* peer : ring_) {
    const bool up = is_up(peer->entry().name);
    peer->set_neighbour(up && (nodes_up < 2 || nodes_up == far));
    if (up) ++nodes_up;
  }
}

void Mesh::probe() {
  const auto dialling = std::count_if(ring_.begin(), ring_.end(), [](const Peer* peer) { return peer->is_dialling(); });
  std::size_t probes = std::min(probes_per_tick, max_probes - std::min<std::size_t>(dialling, max_probes));
  for (std::size_t seen = 0; seen < ring_.size() && probes > 0; ++seen) {
    Peer& peer = *ring_[next_probe_++ % ring_.size()];
    if (is_up(peer.entry().name) || peer.is_dialling()) continue;
    peer.probe();
    --probes;
  }
}

void Mesh::tick() {
  for (Peer* peer : ring_) peer->tick();
  for (IncomingLink& incoming : incoming_links_) incoming.tick();
  incoming_links_.remove_if([](const IncomingLink& incoming) { return incoming.link() == nullptr; });
  probe();
  if (listener_) tick_timer_.start(context_.tick(), [this] { tick(); });
}

const protocol::NodeState& Mesh::publish() {
  publish_timer_.cancel();
  membership_.publish(hooks_.own_state());
  spread_soon();
  return membership_.own();
}

void Mesh::publish_soon(std::chrono::milliseconds delay) {
  if (!listener_ || (publish_timer_.running() && delay > 0ms)) return;
  publish_timer_.start(delay, [this] {
    protocol::NodeState now = hooks_.own_state();
    now.set_name(own_name());
    now.set_sequence(membership_.own().sequence());
    now.set_incarnation(membership_.own().incarnation());
    if (now.SerializeAsString() != membership_.own().SerializeAsString()) publish();
  });
}

void Mesh::spread_soon() {
  if (!membership_.has_news() || spread_timer_.running()) return;
  spread_timer_.start(spread_delay, [this] {
    protocol::MeshFrame frame;
    *frame.mutable_gossip() = membership_.take_news();
    const std::string bytes = frame.SerializeAsString();
    for (Peer* peer : ring_) peer->spread(bytes);
    for (IncomingLink& incoming : incoming_links_) incoming.spread(bytes);
  });
}

Work Mesh::call(const std::string& node, protocol::Call call, OnAnswer on_answer) {
  if (node == own_name()) return call_here(std::move(call), std::move(on_answer));
  if (const auto peer = peers_.find(node); peer != peers_.end()) {
    return peer->second->call(std::move(call), std::move(on_answer));
  }
  const auto later = std::make_shared<Timer>(context_.loop);
  later->start(0s, [node, on_answer = std::move(on_answer)] {
    on_answer(outcome_of(refusal(make_error("the nodes setting no longer lists {}", printable(node)))));
  });
  return later;
}

Work Mesh::call_here(protocol::Call call, OnAnswer on_answer) {
  const auto calls = std::make_shared<OpenCalls>(context_.loop, context_.serve);
  const auto deliver = [&loop = context_.loop, &calls = *calls,
                        on_answer = std::move(on_answer)](protocol::Answer answer) {
    loop.post(calls.lifetime(), [on_answer, answer = std::move(answer)] { on_answer(outcome_of(answer)); });
  };
  calls->open(call, own_name(), deliver);
  return calls;
}

Work Mesh::gather(std::vector<NodeCall> calls, OnAnswers done) {
  struct Gathering {
    std::vector<Result<protocol::Answer>> answers;
    std::size_t missing;
    OnAnswers done;
    Timer finish;
    std::vector<Work> calls;
  };
  const std::shared_ptr<Gathering> all{
      new Gathering{{calls.size(), Error{}}, calls.size(), std::move(done), Timer{context_.loop}}};
  const auto finish_if_complete = [&all = *all] {
    if (all.missing > 0) return;
    all.finish.start(0s, [done = std::move(all.done), answers = std::move(all.answers)] { done(answers); });
  };
  for (std::size_t index = 0; index < calls.size(); ++index) {
    const auto on_answer = [&all = *all, index, finish_if_complete](const Result<protocol::Answer>& answer) {
      if (answer && answer->more()) return;
      all.answers[index] = answer;
      --all.missing;
      finish_if_complete();
    };
    all->calls.push_back(call(calls[index].node, std::move(calls[index].call), on_answer));
  }
  finish_if_complete();
  return all;
}

}  // namespace mpid
