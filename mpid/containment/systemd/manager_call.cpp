#include "mpid/containment/systemd/manager_call.hpp"

#include <fcntl.h>
#include <poll.h>

#include <string_view>

namespace mpid {
namespace {

constexpr const char* service = "org.freedesktop.systemd1";
constexpr const char* object = "/org/freedesktop/systemd1";
constexpr const char* manager = "org.freedesktop.systemd1.Manager";
constexpr std::chrono::seconds timeout{25};  // a daemon-reload holds calls back

sd_bus* connect_directly() {
  sd_bus* bus = nullptr;
  if (sd_bus_new(&bus) < 0) return nullptr;
  if (sd_bus_set_address(bus, "unix:path=/run/systemd/private") >= 0 && sd_bus_start(bus) >= 0) return bus;
  return sd_bus_unref(bus);
}

Error bus_error(int status) { return Error{std::strerror(-status), -status}.context("talk to systemd"); }

}  // namespace

int connect_to_manager(sd_bus** bus) {
  *bus = connect_directly();
  return *bus != nullptr ? 0 : sd_bus_open_system(bus);
}

ManagerCall::ManagerCall(Loop& loop, const Request& request, Done done)
    : awaited_unit_(request.awaited_unit), done_(std::move(done)), start_(loop), deadline_(loop) {
  if (const int status = send(request); status < 0) {
    outcome_ = bus_error(status);
  } else {
    watch_.emplace(loop, socket_.get());
  }
  start_.start({}, [this] { process(); });
  deadline_.start(timeout, [this] {
    outcome_ = Error{fmt::format("systemd did not answer within {} s", timeout.count()), ETIMEDOUT};
    process();
  });
}

int ManagerCall::send(const Request& request) {
  sd_bus* bus = nullptr;
  int status = connect_to_manager(&bus);
  if (status < 0) return status;
  bus_.reset(bus);
  socket_.reset(::fcntl(sd_bus_get_fd(bus), F_DUPFD_CLOEXEC, 3));
  if (!socket_) return -errno;
  if (!awaited_unit_.empty()) {  // before the call, or a quick JobRemoved is missed
    const bool through_bus = sd_bus_is_bus_client(bus) > 0;
    status = sd_bus_match_signal_async(bus, nullptr, through_bus ? service : nullptr, object, manager, "JobRemoved",
                                       on_job_removed, nullptr, this);
    if (status >= 0 && through_bus) {
      status = sd_bus_call_method_async(bus, nullptr, service, object, manager, "Subscribe", nullptr, nullptr, "");
    }
  }
  sd_bus_message* call = nullptr;
  if (status >= 0) status = sd_bus_message_new_method_call(bus, &call, service, object, manager, request.method);
  if (status >= 0) status = request.append_arguments(call);
  // No timeout: deadline_ has it.
  if (status >= 0) status = sd_bus_call_async(bus, nullptr, call, on_reply, this, UINT64_MAX);
  sd_bus_message_unref(call);
  return status;
}

void ManagerCall::process() {
  int status = 1;
  while (!outcome_ && status > 0) status = sd_bus_process(bus_.get(), nullptr);
  if (!outcome_ && status == 0) status = sd_bus_get_events(bus_.get());
  if (!outcome_ && status < 0) outcome_ = bus_error(status);
  if (outcome_) {
    deadline_.cancel();
    watch_.reset();
    const Done done = std::move(done_);
    return done(*outcome_);
  }
  watch_->when_readable([this] { process(); });
  if ((status & POLLOUT) != 0) watch_->when_writable([this] { process(); });
}

int ManagerCall::on_reply(sd_bus_message* reply, void* self, sd_bus_error* /*error*/) {
  ManagerCall& call = *static_cast<ManagerCall*>(self);
  if (const sd_bus_error* refusal = sd_bus_message_get_error(reply)) {
    call.outcome_ = make_error("systemd: {}", refusal->message != nullptr ? refusal->message : refusal->name);
  } else if (call.awaited_unit_.empty()) {
    call.outcome_ = Result<void>{};
  }
  return 0;
}

int ManagerCall::on_job_removed(sd_bus_message* signal, void* self, sd_bus_error* /*error*/) {
  ManagerCall& call = *static_cast<ManagerCall*>(self);
  const char* unit = nullptr;
  const char* result = nullptr;
  if (sd_bus_message_read(signal, "uoss", nullptr, nullptr, &unit, &result) < 0 || unit != call.awaited_unit_) return 0;
  call.outcome_ = std::string_view{result} == "done" ? Result<void>{} : make_error("systemd's result is '{}'", result);
  return 0;
}

}  // namespace mpid
