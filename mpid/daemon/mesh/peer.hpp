// Another node, and the link that this daemon dials to it when it needs one.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "mpid/base/settings.hpp"
#include "mpid/daemon/mesh/dialler.hpp"
#include "mpid/event/lifetime.hpp"

namespace mpid {

class Peer {
 public:
  using OnReachability = std::function<void(Peer&)>;  // trouble() has come or gone

  Peer(const LinkContext& context, NodeEntry entry, OnReachability on_reachability);
  ~Peer();  // fails the open calls

  const NodeEntry& entry() const { return entry_; }
  bool is_dialling() const { return dialler_ != nullptr; }
  const TlsConnection* link() const { return link_.get(); }
  // Why the node could not be reached, the last time that we tried.
  const std::optional<std::string>& trouble() const { return trouble_; }
  bool is_silent() const { return trouble_ && silent_; }  // the failure was a timeout or an unreachable host

  [[nodiscard]] Work call(protocol::Call call, OnAnswer on_answer);
  void probe();  // dials a node that is believed down
  bool check();  // pings the node; false if other traffic will show its state anyway
  void disconnect(const Error& why);
  void heard_of(Membership::Change change);

  void set_neighbour(bool neighbour);
  void spread(const std::string& gossip_frame);  // if it is a neighbour
  void tick();

 private:
  // The Work of a call owns it.
  struct OpenCall {
    ~OpenCall() { abandon(); }

    protocol::MeshFrame frame;
    OnAnswer on_answer;
    Callback abandon;
    Lifetime lifetime;
  };

  void connect();
  void opened(Result<Dialler::Opened> opened);
  void receive(const std::string& frame);
  void closed(const Error& why);
  void unreachable(const Error& why);
  void abandon(std::uint64_t id);
  void send_heartbeat(protocol::Gossip gossip = {});

  const LinkContext& context_;
  NodeEntry entry_;
  OnReachability on_reachability_;
  std::unique_ptr<Dialler> dialler_;
  std::unique_ptr<TlsConnection> link_;
  std::uint64_t incarnation_ = 0;  // of the daemon at the link's other end
  std::optional<std::string> trouble_;
  bool silent_ = false;
  bool neighbour_ = false;
  bool may_redial_ = true;  // an immediate redial is allowed once in each tick
  unsigned silent_ticks_ = 0;
  unsigned idle_ticks_ = 0;
  std::map<std::uint64_t, const OpenCall*> calls_;
  std::uint64_t last_call_ = 0;
  Work check_;
  Lifetime lifetime_;
};

}  // namespace mpid
