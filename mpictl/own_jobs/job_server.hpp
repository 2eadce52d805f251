#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "mpid/event/connection.hpp"
#include "mpid/protocol/daemon.pb.h"
#include "mpid/protocol/supervision.pb.h"

namespace mpid {

// Answers for a job that has no daemon, as mpid would (job_sockets.hpp). The job runs even if this cannot listen.
class JobServer {
 public:
  using SendToLead = std::function<void(const protocol::ToSupervisor&, std::vector<Fd>)>;

  JobServer(Loop& loop, protocol::JobInfo job, SendToLead send);

  void note_start(const protocol::MpiUsed& mpi);

 private:
  using Clients = std::list<std::unique_ptr<UnixConnection>>;

  void accept();
  void serve(Clients::iterator client, const protocol::Request& request);

  Loop& loop_;
  protocol::JobInfo job_;
  SendToLead send_;
  Fd socket_;
  std::optional<Watch> watch_;
  Clients clients_;
};

}  // namespace mpid
