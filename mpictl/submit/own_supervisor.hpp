#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mpid/event/connection.hpp"
#include "mpid/launch/daemonless_session.hpp"
#include "mpid/launch/supervisor_process.hpp"
#include "mpid/protocol/supervision.pb.h"

namespace mpid {

// Starts a supervisor as a child of this process, in a session of its own, and sweeps up after it. The sweep spares
// only the children that this process had before.
class OwnSupervisor {
 public:
  struct Orders {
    protocol::Assignment assignment;  // without its session directory and cgroup
    std::vector<Fd> descriptors;      // that go with it
    std::uint64_t memory_bytes = 0;
    std::uint32_t max_tasks = 0;
  };
  struct Handlers {
    std::function<void(const protocol::FromSupervisor&)> on_message;
    // Last. It gets how the supervisor ended, as in "was killed by SIGKILL", or why it could not be started.
    std::function<void(const Result<std::string>&)> on_done;
  };

  OwnSupervisor(Loop& loop, Orders orders, Handlers handlers);

  void send(const protocol::ToSupervisor& order, std::vector<Fd> descriptors = {});  // dropped unless it runs
  void kill() { process_.kill(); }

 private:
  void started(Result<SupervisorProcess::Started> started);
  void sweep_dead_jobs();
  void sweep(const std::string& how);
  void step_done();

  Loop& loop_;
  Orders orders_;
  Handlers handlers_;
  std::unique_ptr<Containment> containment_;
  SupervisorProcess process_;
  std::unique_ptr<UnixConnection> control_;
  Enclosure enclosure_;
  std::optional<DaemonlessSession> session_;
  int open_sweeps_ = 1;
  std::string how_it_ended_;
  Lifetime lifetime_;
};

}  // namespace mpid
