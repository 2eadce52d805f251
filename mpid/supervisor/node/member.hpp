#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "mpid/supervisor/common/branch_links.hpp"
#include "mpid/supervisor/common/role.hpp"
#include "mpid/supervisor/common/starter_link.hpp"
#include "mpid/supervisor/node/node.hpp"

namespace mpid {

// The supervisor on a node other than the lead's. It connects its Node, and the members behind it, to the job links,
// and terminates the Node if they break.
class Member final : public Role {
 public:
  Member(Loop& loop, const protocol::Assignment& assignment, StarterLink& starter);

  void cancel(const Cause& cause) override;
  void receive_order(const protocol::ToSupervisor& order, Fd client) override;

 private:
  void listen();
  void receive(const std::string& frame);
  void send_own(protocol::ToLead message);
  void send_last_words();
  void send(const protocol::ToLead& message);
  void pause_output(bool paused);
  void lose_lead(const Error& why);
  Cause loss_of_lead(const Error& why) const;
  void send_cause(const Cause& cause);
  void exit_if_done();

  Loop& loop_;
  const protocol::Assignment& assignment_;
  StarterLink& starter_;
  DebugLog no_log_;
  BranchLinks branches_;
  Node node_;
  std::optional<JobLink> control_;  // empty once the lead has closed it, or is lost
  std::optional<JobLink> streams_;
  std::vector<protocol::ToLead> last_words_;  // `finished` and `output_ended`, until the branches are gone
  bool heard_lead_ = false;
  bool finished_ = false;
  protocol::NodeUsage usage_;  // once finished
  std::optional<Cause> lost_lead_;
};

}  // namespace mpid
