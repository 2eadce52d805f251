#include "mpictl/submit/terminal_input.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "mpid/event/blocking_io.hpp"

namespace mpid {
namespace {

// `fg` sends a running job no signal, so a background job polls while input is pending.
constexpr int foreground_check_ms = 100;
constexpr std::size_t chunk_bytes = 4096;

bool in_background() {
  const pid_t foreground = ::tcgetpgrp(STDIN_FILENO);
  return foreground > 0 && foreground != ::getpgrp();
}

}  // namespace

void copy_terminal_input(Fd pipe) {
  // The kernel checks for the foreground only when a read begins, so none begins before there is input.
  std::array<pollfd, 2> ends{{{.fd = pipe.get(), .events = 0}, {.fd = STDIN_FILENO, .events = POLLIN}}};
  while (::poll(ends.data(), ends.size(), -1) >= 0 || errno == EINTR) {
    if (ends[0].revents != 0) return;
    if (ends[1].revents == 0) continue;
    if (in_background()) {
      ::poll(ends.data(), 1, foreground_check_ms);
      continue;
    }
    const Result<std::string> typed = read_blocking(STDIN_FILENO, chunk_bytes);
    if (!typed && in_background()) continue;
    if (!typed || typed->empty() || !write_blocking(pipe.get(), *typed)) return;
  }
}

}  // namespace mpid
