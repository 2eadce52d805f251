#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "mpid/event/connection.hpp"
#include "mpid/protocol/supervision.pb.h"

namespace mpid {

// The link to the process that started this supervisor (supervision.proto). If mpid restarts, the new mpid reconnects.
class StarterLink {
 public:
  struct Handlers {
    std::function<void(const protocol::Assignment&, Fd client)> on_assignment;
    std::function<void(const protocol::ToSupervisor&, Fd client)> on_order;  // whatever follows the assignment
    Callback on_abandoned;                                                   // no assignment came
  };

  StarterLink(Loop& loop, Fd control, Handlers handlers);

  void report_listening(std::uint16_t port);
  void report_started(protocol::MpiUsed mpi);
  void report_result(const protocol::JobResult& result);
  void ask_for_offers();
  void ask_for_members(const protocol::Tree& nodes);
  bool was_lost() const { return was_lost_; }  // at any time, even if a new mpid has come since

 private:
  void adopt(Fd socket);
  void receive(const std::string& frame);
  void take_assignment(const protocol::Assignment& assignment, std::vector<Fd> descriptors);
  void await_restarted_daemon();

  Loop& loop_;
  Handlers handlers_;
  std::unique_ptr<UnixConnection> connection_;
  bool assigned_ = false;
  bool was_lost_ = false;
  std::optional<protocol::MpiUsed> started_on_;
  Fd result_file_;
  Fd recovery_socket_;
  std::optional<Watch> recovery_watch_;
};

}  // namespace mpid
