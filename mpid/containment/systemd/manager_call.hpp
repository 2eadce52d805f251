// One call to systemd's manager, over a connection of its own: so there is nothing to mend when D-Bus or systemd
// restarts, and an idle daemon hears none of their signals.
//
//   mpid -> systemd   METHOD(arguments)
//   mpid <- systemd   its reply, or an error
//   mpid <- systemd   JobRemoved(id, path, unit, result)     awaited only if `awaited_unit` is set
//
// Root talks to systemd directly, as systemctl does, which works while D-Bus is down. The system bus is the fallback.
#pragma once

#include <systemd/sd-bus.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"
#include "mpid/event/loop.hpp"

namespace mpid {

int connect_to_manager(sd_bus** bus);  // returns as sd_bus_open_system() does

class ManagerCall {
 public:
  struct Request {
    const char* method;
    std::function<int(sd_bus_message*)> append_arguments;  // returns as sd_bus_message_append() does
    std::string awaited_unit;
  };
  using Done = std::function<void(Result<void>)>;  // the error's number is ETIMEDOUT if systemd may yet act

  ManagerCall(Loop& loop, const Request& request, Done done);
  ManagerCall(const ManagerCall&) = delete;
  ManagerCall& operator=(const ManagerCall&) = delete;

 private:
  int send(const Request& request);
  void process();
  static int on_reply(sd_bus_message* reply, void* self, sd_bus_error* error);
  static int on_job_removed(sd_bus_message* signal, void* self, sd_bus_error* error);

  std::string awaited_unit_;
  Done done_;
  std::optional<Result<void>> outcome_;
  std::unique_ptr<sd_bus, sd_bus* (*)(sd_bus*)> bus_{nullptr, sd_bus_close_unref};
  Fd socket_;  // a copy, since sd-bus closes its own when the peer hangs up
  std::optional<Watch> watch_;
  Timer start_;
  Timer deadline_;
};

}  // namespace mpid
