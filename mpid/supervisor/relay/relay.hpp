#pragma once

#include <memory>

#include "mpid/supervisor/common/job_link.hpp"
#include "mpid/supervisor/common/role.hpp"

namespace mpid {

// Serves attach, wait or inspect on a node other than the lead's, by passing on what the lead sends.
class Relay final : public Role {
 public:
  Relay(Loop& loop, const protocol::Assignment& assignment, Fd client);

  void cancel(const Cause& cause) override;

 private:
  void pass_on(std::string frame);
  void lose_lead(const Error& why);
  void client_drained();

  Loop& loop_;
  const protocol::Assignment& assignment_;
  std::unique_ptr<Connection> client_;
  std::unique_ptr<Connection> lead_;  // none after the result
  SilenceAlarm alarm_;
  bool asked_ = false;  // the client sends at most one message, Inspect
  bool paused_ = false;
};

}  // namespace mpid
