#include "mpid/stacks/threads.hpp"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <ctime>
#include <functional>
#include <vector>

#include "mpid/base/file.hpp"
#include "mpid/stacks/symbols.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_threads = 64;
constexpr std::size_t max_frames = 64;
constexpr timespec stop_timeout{1, 0};  // a thread that waits for a dead file server never stops

// elfutils would attach with a SIGSTOP, which leaves the process stopped if we are killed meanwhile.
class HeldThread {
 public:
  explicit HeldThread(pid_t thread) : thread_(thread) {}
  HeldThread(const HeldThread&) = delete;
  ~HeldThread() { ::ptrace(PTRACE_DETACH, thread_, nullptr, signal_); }

  Result<void> hold() {
    if (::ptrace(PTRACE_SEIZE, thread_, nullptr, nullptr) < 0) return errno_error("ptrace");
    if (::ptrace(PTRACE_INTERRUPT, thread_, nullptr, nullptr) < 0) return errno_error("ptrace");
    sigset_t news;
    ::sigemptyset(&news);
    ::sigaddset(&news, SIGCHLD);
    ::sigprocmask(SIG_BLOCK, &news, nullptr);
    int status = 0;
    while (::waitpid(thread_, &status, __WALL | WNOHANG) == 0) {
      if (::sigtimedwait(&news, nullptr, &stop_timeout) < 0) return Error{"it is stuck in the kernel"};
    }
    if (!WIFSTOPPED(status)) return Error{"it has ended"};
    if (status >> 16 == 0) signal_ = WSTOPSIG(status);  // it stopped for a signal, which it must still get
    return {};
  }

 private:
  pid_t thread_;
  long signal_ = 0;
};

struct Unwinding {
  std::vector<Dwarf_Addr> addresses;
  bool skips_handler = false;
};

// Beyond the first frame, only a signal's trampoline and the frame that it has interrupted have exact addresses.
int add_address(Dwfl_Frame* frame, void* state) {
  auto& [addresses, skips_handler] = *static_cast<Unwinding*>(state);
  Dwarf_Addr address = 0;
  bool is_exact = false;
  if (!::dwfl_frame_pc(frame, &address, &is_exact)) return DWARF_CB_ABORT;
  if (is_exact && skips_handler) addresses.clear();
  addresses.push_back(is_exact ? address : address - 1);
  return addresses.size() < max_frames ? DWARF_CB_OK : DWARF_CB_ABORT;
}

Result<std::vector<Dwarf_Addr>> unwind(Dwfl* image, pid_t thread, bool skips_handler) {
  HeldThread held{thread};
  if (const Result<void> stopped = held.hold(); !stopped) return stopped.error();
  Unwinding unwinding{.skips_handler = skips_handler};
  ::dwfl_getthread_frames(image, thread, add_address, &unwinding);
  if (unwinding.addresses.empty()) return Error{::dwfl_errmsg(-1)};
  return std::move(unwinding.addresses);
}

// Ranks in the same MPI call should look alike, whether they spin, yield or sleep in it.
void drop_inside_of_mpi(std::vector<Location>& frames) {
  const auto own_code = std::find_if(frames.begin(), frames.end(),
                                     [](const Location& each) { return !each.is_in_mpi() && !each.is_in_system(); });
  const auto entry = std::find_if(std::reverse_iterator{own_code}, frames.rend(), std::mem_fn(&Location::is_in_mpi));
  if (entry != frames.rend()) frames.erase(frames.begin(), entry.base() - 1);
}

protocol::ThreadStack take_stack(Dwfl* image, pid_t thread, bool has_crashed = false) {
  protocol::ThreadStack stack;
  const Result<std::vector<Dwarf_Addr>> addresses = unwind(image, thread, has_crashed);
  if (!addresses) {
    stack.set_failure(addresses.error().message());
    return stack;
  }
  std::vector<Location> frames;
  for (const Dwarf_Addr address : *addresses) frames.push_back(locate(image, address));
  drop_inside_of_mpi(frames);
  for (const Location& frame : frames) {
    stack.add_frames(frame.text());
    if (frame.function == "main") break;
  }
  return stack;
}

Result<void> open_process(Dwfl* image, pid_t pid) {
  int error = ::dwfl_linux_proc_report(image, pid);
  if (error == 0) error = ::dwfl_report_end(image, nullptr, nullptr);
  if (error == 0) error = ::dwfl_linux_proc_attach(image, pid, /*assume_ptrace_stopped=*/true);
  if (error == 0) return {};
  return Error{error > 0 ? std::strerror(error) : ::dwfl_errmsg(-1)};
}

}  // namespace

protocol::Found::Process take_stacks(pid_t pid, pid_t crashed_thread) {
  protocol::Found::Process process;
  const Image image = new_image();
  if (const Result<void> opened = open_process(image.get(), pid); !opened) {
    process.add_threads()->set_failure(opened.error().message());
    return process;
  }
  *process.add_threads() = take_stack(image.get(), crashed_thread != 0 ? crashed_thread : pid, crashed_thread != 0);
  if (crashed_thread != 0) return process;
  const Result<std::vector<std::string>> threads = list_folder(fmt::format("/proc/{}/task", pid));
  for (std::size_t index = 0; threads && index < std::min(threads->size(), max_threads); ++index) {
    if (const pid_t thread = std::stoi((*threads)[index]); thread != pid) {
      *process.add_threads() = take_stack(image.get(), thread);
    }
  }
  return process;
}

}  // namespace mpid
