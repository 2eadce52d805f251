#include "libmpi/bootstrap/crash_handler.hpp"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "mpid/base/fd.hpp"
#include "mpid/base/wire_codec.hpp"

namespace mpid::bootstrap {
namespace {

constexpr int patience_ms = 10'000;  // longer than the supervisor gives mpid-stacks

// All that the handler needs is ready, since the heap may be damaged.
struct Report {
  pid_t process = 0;
  SupervisorAddress supervisor;
  std::array<char, 32> frame{};
  std::size_t frame_bytes = 0;
};
constinit Report report;
alignas(64) std::array<char, 64 << 10> spare_stack;  // for a main thread whose own has overflowed

void show_stack_to_supervisor() {
  auto frame = report.frame;
  const auto thread = static_cast<std::uint32_t>(::gettid());
  std::memcpy(&frame[report.frame_bytes - sizeof thread], &thread, sizeof thread);
  const Fd socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  const auto* address = reinterpret_cast<const sockaddr*>(&report.supervisor.address);
  if (::connect(socket.get(), address, report.supervisor.bytes) < 0 ||
      ::send(socket.get(), frame.data(), report.frame_bytes, MSG_NOSIGNAL) < 0) {
    return;
  }
  pollfd end{.fd = socket.get(), .events = POLLRDHUP};
  ::poll(&end, 1, patience_ms);
}

// The signal comes again as the handler returns, so a core dump has the fault's own registers and address.
void on_crash(int signal, siginfo_t* info, void* /*context*/) {
  if (::getpid() == report.process) show_stack_to_supervisor();
  (void)std::signal(signal, SIG_DFL);
  if (info == nullptr || ::syscall(SYS_rt_tgsigqueueinfo, ::getpid(), ::gettid(), signal, info) < 0)
    (void)std::raise(signal);
}

}  // namespace

void report_crashes(const SupervisorAddress& supervisor, const wire::Crash& crash) {
  report = {.process = ::getpid(), .supervisor = supervisor};
  report.frame_bytes = wire::encode(crash).copy(report.frame.data(), report.frame.size());
  if (stack_t stack{}; ::sigaltstack(nullptr, &stack) == 0 && stack.ss_flags == SS_DISABLE) {
    stack = {.ss_sp = spare_stack.data(), .ss_size = spare_stack.size()};
    ::sigaltstack(&stack, nullptr);
  }
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    struct sigaction action{};
    if (::sigaction(signal, nullptr, &action) < 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_sigaction = on_crash;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    ::sigfillset(&action.sa_mask);
    ::sigaction(signal, &action, nullptr);
  }
}

}  // namespace mpid::bootstrap
