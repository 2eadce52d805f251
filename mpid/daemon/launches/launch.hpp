// What the submitting node's daemon does for a job on its other nodes.
//
// A held job first queues for cores on one node after another, in the order of their names, so no two jobs can each
// have what the other waits for. Once the lead listens, all other nodes are asked to start their supervisors, and the
// first refusal cancels the job. If the job ends badly they are told, in case a supervisor there does not act.
//
// Asking a node twice does no harm, so a launch goes on through a quick restart of any of its daemons.
#pragma once

#include <list>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "mpid/daemon/node.hpp"

namespace mpid {

class Launch {
 public:
  // How often, and for how long, the daemon of another node is asked again if it does not answer.
  static constexpr std::chrono::milliseconds retry_delay{250};
  static std::chrono::milliseconds time_for_a_restart(const NodeSettings& settings);

  Launch(const Node& node, std::shared_ptr<Job> lead, Callback on_finished);

  bool is_starting_members() const;

 private:
  void advance();
  void reserve_next();
  void reserved(const std::string& name, const Result<protocol::Answer>& answer);
  void retry_or_fail(const Error& why);
  bool should_give_up(const Error& why, std::chrono::milliseconds timeout);
  void start_members();
  void ask_member(const protocol::JobNode& member);
  void member_answered(const protocol::JobNode& member, const Result<protocol::Answer>& answer);
  void leave_running_job();
  bool has_other_nodes() const { return lead_->record().part().ranks() < lead_->info().ranks(); }
  bool has_started() const { return lead_->info().state() != protocol::JobInfo::WAITING; }
  void end_members();
  protocol::Call call_for(const protocol::JobNode& member, protocol::Part* (protocol::Call::*kind)()) const;

  const Node& node_;
  std::shared_ptr<Job> lead_;
  Callback on_finished_;
  std::vector<protocol::JobNode> members_;  // by name; this node too, if it has ranks
  protocol::Part common_part_;              // without the list of nodes, which a member does not need
  Work observer_;
  std::vector<Work> reservations_;
  std::size_t granted_ = 0;
  std::optional<std::chrono::steady_clock::time_point> troubled_since_;
  Timer retry_;
  bool is_from_before_restart_;
  bool members_asked_ = false;
  std::vector<const protocol::JobNode*> members_to_retry_;
  std::set<const protocol::JobNode*> unanswered_;
  std::vector<Work> calls_;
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
