// How the jobs that this node took wait for cores.
//
// A job queues on one of its nodes after another, in the order of their names, so no two jobs can each have what the
// other waits for. That place in the queues keeps it from starving. A movable job gives it up as soon as it fits free
// slots elsewhere, and older jobs choose first. Of one user's movable jobs that need cores of their own, only the
// oldest queues; so they start in order, and thousands of them cost the other nodes nothing.
#pragma once

#include <map>
#include <optional>

#include "mpid/daemon/cluster_view.hpp"
#include "mpid/daemon/tree/reservations.hpp"

namespace mpid {

class Claim {
 public:
  struct Handlers {
    std::function<void(const std::string& what)> on_waiting;
    Callback on_granted;  // the cores are held from then on, for as long as this lives
    std::function<void(const Error&)> on_failed;
  };

  // It places the job, unless that is done, and changes the record to move it. A patient job also waits for nodes that
  // are down or drained.
  Claim(const Node& node, protocol::Record& record, bool is_patient, Handlers handlers);
  ~Claim();

 private:
  friend class Claims;

  struct Turn {
    ClusterView& cluster;
    std::uint64_t free_slots = 0;
    bool is_behind = false;  // another of the user's, which has not got its cores
  };

  bool is_placed() const { return !record_.part().job().nodes().empty(); }
  bool take_turn(const Turn& turn);  // returns whether the job was placed anew
  bool may_fit(const Turn& turn) const;
  bool place_and_queue(const ClusterView& cluster);
  void queue();
  void retry_or_fail(const Error& why);
  void conclude(Callback last);

  const Node& node_;
  protocol::Record& record_;
  bool is_patient_;
  Handlers handlers_;
  std::optional<Reservations> reservations_;
  std::optional<std::chrono::steady_clock::time_point> troubled_since_;
  bool is_concluded_ = false;
  Timer pause_;
};

class Claims {
 public:
  explicit Claims(const Node& node, Loop& loop) : node_(node), serving_(loop) {}

  void serve_soon();  // after any change of load

 private:
  friend class Claim;

  void serve();

  const Node& node_;
  std::map<std::string, Claim*> claims_;  // by id, and so by age
  Timer serving_;
};

// A call about a job's part, to which call_for() adds what is particular to a node.
protocol::Call call_with(const protocol::Record& record, protocol::Part* (protocol::Call::*kind)());

}  // namespace mpid
