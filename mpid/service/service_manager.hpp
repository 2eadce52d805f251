// What mpid and systemd tell each other. Without systemd every call is harmless.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "mpid/base/fd.hpp"
#include "mpid/event/loop.hpp"

namespace mpid {

class ServiceManager {
 public:
  explicit ServiceManager(Loop& loop);  // feeds the watchdog from the loop, so a stalled loop is noticed

  // The listening socket of mpid.socket, if it was passed and is bound to `path`. Its file is systemd's: never unlink
  // it.
  static Fd take_activated_socket(const std::string& path);

  // On SIGTERM: whether the whole node is going down, not just this service. If so, cancel the jobs before exiting:
  // systemd stops their scopes only after us. It may block for a few seconds.
  static bool node_is_shutting_down();

  static void ready();  // after start-up, and after each reload
  static void reloading();
  static void stopping();
  static void status(std::string_view line);  // for `systemctl status`: "3 of 4 nodes up, 2 jobs running"

 private:
  void feed_watchdog();

  Timer watchdog_;
  std::chrono::microseconds watchdog_period_{};
};

}  // namespace mpid
