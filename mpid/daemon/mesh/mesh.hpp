// This daemon's view of the cluster, and its way to call other nodes. mesh.proto has the messages.
//
// The nodes form a ring, in the order of their names. Each watches the next two that are up and one further round, so
// idle traffic does not grow with the cluster, and news crosses it in few steps. Nodes that are down are probed in
// turn. Without other nodes there is no listener, and calls go to this node alone.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "mpid/daemon/mesh/incoming_link.hpp"
#include "mpid/daemon/mesh/peer.hpp"

namespace mpid {

class Mesh {
 public:
  struct Hooks {
    Serve serve;
    std::function<protocol::NodeState()> own_state;
    Callback on_change;                                       // a node has come or gone
    std::function<void(const protocol::NodeState&)> on_news;  // of another node
  };
  struct NodeCall {
    std::string node;
    protocol::Call call;
  };
  using OnAnswers = std::function<void(const std::vector<Result<protocol::Answer>>&)>;

  Mesh(Loop& loop, const std::string& own_name, Hooks hooks);
  ~Mesh();

  // At the start, and on each reload. After an error nothing has changed.
  Result<void> configure(const NodeSettings& settings, std::vector<std::string> keys);

  const std::string& own_name() const { return membership_.own_name(); }
  const std::vector<std::string>& nodes() const { return names_; }  // as the setting lists them, this one too
  bool is_up(const std::string& node) const;
  protocol::NodeState state_of(const std::string& node) const;
  std::string own_address() const;  // where other nodes reach this one; empty if that is not known yet
  std::uint64_t keys_hash() const;  // of the keys' public names, in any order
  std::string listen_address() const { return listening_at_.address; }

  const protocol::NodeState& publish();  // this node's state, now
  // The same if it has changed, after a delay that lets a burst of changes pass.
  void publish_soon(std::chrono::milliseconds delay = std::chrono::milliseconds{100});

  [[nodiscard]] Work call(const std::string& node, protocol::Call call, OnAnswer on_answer);
  // Calls back once, with the last answer of each call, in their order.
  [[nodiscard]] Work gather(std::vector<NodeCall> calls, OnAnswers done);

 private:
  Result<void> listen(const Endpoint& endpoint, const std::vector<std::string>& keys);
  void replace_peers(const NodeSettings& settings);
  void drop_links_with_old_keys();
  Result<void> admit(IncomingLink& incoming);
  void hear(const protocol::NodeState& state);
  void reachability_changed(Peer& peer);
  void check_nodes_after(const Peer& lost);
  void note_change(const std::string& node);
  void choose_neighbours();
  void probe();
  void tick();
  void spread_soon();
  Work call_here(protocol::Call call, OnAnswer on_answer);

  Hooks hooks_;
  Membership membership_;
  LinkContext context_;
  std::vector<std::string> names_;
  std::map<std::string, std::unique_ptr<Peer>> peers_;
  std::vector<Peer*> ring_;  // from this node's successor round to its predecessor
  std::size_t next_probe_ = 0;
  std::map<std::string, bool> logged_as_up_;
  std::list<IncomingLink> incoming_links_;
  std::string stated_address_;   // ours, if the nodes setting gives it in numbers
  std::string dialled_address_;  // ours, as the latest incoming link has it
  Endpoint listening_at_;
  std::unique_ptr<TlsListener> listener_;
  Timer tick_timer_;
  Timer neighbour_timer_;
  Timer publish_timer_;
  Timer spread_timer_;
};

}  // namespace mpid
