// A detached job, or a task of an array, on the node that took it. It waits here as a record, without a process. Once
// it has its cores, one of its own nodes is told to lead it, and it no longer needs this one.
#pragma once

#include "mpid/daemon/detached/lead_watch.hpp"
#include "mpid/daemon/detached/submitted.hpp"
#include "mpid/daemon/launches/claim.hpp"

namespace mpid {

class DetachedJob final : public Submitted {
 public:
  using Submitted::Submitted;

  bool is_led() const { return watch_.has_value(); }  // its record is on disk, and its lead's node has been told

 private:
  void proceed() override;
  void stop() override;
  void changed() override;
  void claim_cores();
  void send();
  void watch_lead();
  protocol::Call call_to_lead();
  void hear(const protocol::JobInfo& led);
  void pass_on_cancel();
  void place_again_or_end(const protocol::JobResult& result);
  void end(const protocol::JobResult& result);

  std::optional<Claim> claim_;
  std::optional<LeadWatch> watch_;
  bool is_first_call_ = false;
  int lost_races_ = 0;
  std::chrono::steady_clock::time_point granted_at_;  // only for a launch by this daemon
  Work cancelling_;
  Timer pause_{node_.loop};
};

}  // namespace mpid
