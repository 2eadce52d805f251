// What the submitting node's daemon does for a job on its other nodes.
//
// A held job first queues for cores on one node after another, in the order of their names, so no two jobs can each
// have what the other waits for. Once the lead listens, all other nodes are asked to start their supervisors, and the
// first refusal cancels the job. If the job ends badly they are told, in case a supervisor there does not act.
//
// All of this goes through a tree (tree/), and on through a quick restart of any of its daemons.
#pragma once

#include <list>
#include <memory>
#include <optional>

#include "mpid/daemon/node.hpp"
#include "mpid/daemon/tree/member_starts.hpp"
#include "mpid/daemon/tree/reservations.hpp"

namespace mpid {

class Launch {
 public:
  Launch(const Node& node, std::shared_ptr<Job> lead, Callback on_finished);

  bool is_starting_members() const;

 private:
  void advance();
  void reserve();
  void retry_or_fail(const Error& why);
  void start_members();
  void leave_running_job();
  bool has_other_nodes() const { return lead_->record().part().ranks() < lead_->info().ranks(); }
  bool has_started() const { return lead_->info().state() != protocol::JobInfo::WAITING; }
  void end_members();
  protocol::Call call_with(protocol::Part* (protocol::Call::*kind)()) const;

  const Node& node_;
  std::shared_ptr<Job> lead_;
  Callback on_finished_;
  Work observer_;
  std::optional<Reservations> reservations_;
  std::optional<std::chrono::steady_clock::time_point> troubled_since_;
  Timer retry_;
  bool is_from_before_restart_;
  bool members_asked_ = false;
  std::optional<MemberStarts> starts_;
  Work ending_;
};

class Launches {
 public:
  explicit Launches(const Node& node) : node_(node) {}

  void add(std::shared_ptr<Job> lead);  // new, or from before a restart
  bool are_settled() const;

 private:
  const Node& node_;
  std::list<std::unique_ptr<Launch>> launches_;
};

}  // namespace mpid
