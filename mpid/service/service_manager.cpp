#include "mpid/service/service_manager.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <systemd/sd-bus.h>
#include <systemd/sd-daemon.h>

#include <cstdint>
#include <cstdlib>

#include "mpid/base/text.hpp"

namespace mpid {
namespace {

constexpr std::uint64_t query_timeout_microseconds = 3'000'000;

// Asks systemd itself, as systemctl does, since D-Bus may have stopped before us.
std::string system_state() {
  sd_bus* bus = nullptr;
  char* state = nullptr;
  if (sd_bus_new(&bus) >= 0 && sd_bus_set_address(bus, "unix:path=/run/systemd/private") >= 0 &&
      sd_bus_set_method_call_timeout(bus, query_timeout_microseconds) >= 0 && sd_bus_start(bus) >= 0) {
    sd_bus_get_property_string(bus, "org.freedesktop.systemd1", "/org/freedesktop/systemd1",
                               "org.freedesktop.systemd1.Manager", "SystemState", nullptr, &state);
  }
  std::string result = state != nullptr ? state : "";
  std::free(state);
  sd_bus_close_unref(bus);
  return result;
}

}  // namespace

ServiceManager::ServiceManager(Loop& loop) : watchdog_(loop) {
  std::uint64_t timeout_microseconds = 0;
  if (sd_watchdog_enabled(0, &timeout_microseconds) <= 0) return;
  watchdog_period_ = std::chrono::microseconds{timeout_microseconds / 2};
  feed_watchdog();
}

void ServiceManager::feed_watchdog() {
  sd_notify(0, "WATCHDOG=1");
  watchdog_.start(watchdog_period_, [this] { feed_watchdog(); });
}

Fd ServiceManager::take_activated_socket(const std::string& path) {
  Fd taken;
  const int count = sd_listen_fds(1);  // which makes them close on exec
  for (int descriptor = SD_LISTEN_FDS_START; descriptor < SD_LISTEN_FDS_START + count; ++descriptor) {
    Fd socket{descriptor};
    if (sd_is_socket_unix(descriptor, SOCK_STREAM, 1, path.c_str(), 0) > 0) taken = std::move(socket);
  }
  if (taken) ::fcntl(taken.get(), F_SETFL, O_NONBLOCK);
  return taken;
}

bool ServiceManager::node_is_shutting_down() { return sd_booted() > 0 && system_state() == "stopping"; }

void ServiceManager::ready() { sd_notify(0, "READY=1"); }
void ServiceManager::reloading() { sd_notify(0, "RELOADING=1"); }
void ServiceManager::stopping() { sd_notify(0, "STOPPING=1"); }
void ServiceManager::status(std::string_view line) { sd_notify(0, ("STATUS=" + printable(line)).c_str()); }

}  // namespace mpid
