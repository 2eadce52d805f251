// What the daemon of a job's lead does for it on its other nodes.
//
// A held lead first waits for the job's Claim. Once the lead listens, all other nodes are asked to start their
// supervisors, and the first refusal cancels the job. If the job ends badly they are told, in case a supervisor there
// does not act.
//
// All of this goes through a tree (tree/), and on through a quick restart of any of its daemons.
#pragma once

#include <list>
#include <memory>
#include <optional>

#include "mpid/daemon/launches/claim.hpp"
#include "mpid/daemon/launches/growth.hpp"
#include "mpid/daemon/node.hpp"
#include "mpid/daemon/tree/member_starts.hpp"

namespace mpid {

class Launch {
 public:
  Launch(const Node& node, std::shared_ptr<Job> lead, Callback on_finished);

  bool is_starting_members() const;

 private:
  void advance();
  void claim_cores();
  void release_lead();
  void await_own_address();
  void start_members();
  void leave_running_job();
  bool has_other_nodes() const { return lead_->record().part().ranks() < lead_->info().ranks(); }
  bool has_started() const { return lead_->info().state() != protocol::JobInfo::WAITING; }
  void end_members();

  const Node& node_;
  std::shared_ptr<Job> lead_;
  Callback on_finished_;
  Work observer_;
  std::optional<Claim> claim_;
  enum class Cores : std::uint8_t { awaited, granted, taken } cores_ = Cores::awaited;
  std::chrono::steady_clock::time_point created_ = std::chrono::steady_clock::now();
  Timer retry_;
  bool is_from_before_restart_;
  bool members_asked_ = false;
  std::optional<MemberStarts> starts_;
  std::optional<Growth> growth_{std::in_place, node_, *lead_};
  Work ending_;
  Lifetime lifetime_;
};

class Launches {
 public:
  explicit Launches(const Node& node) : node_(node) {}

  // The record is placed, and has no process yet. A detached job has no client.
  std::shared_ptr<Job> start(protocol::Record record, Lease cores, protocol::Assignment assignment, Fd client = {},
                             bool is_clients_child = false);
  void add(std::shared_ptr<Job> lead);  // from before a restart
  bool are_settled() const;

 private:
  const Node& node_;
  std::list<std::unique_ptr<Launch>> launches_;
};

}  // namespace mpid
