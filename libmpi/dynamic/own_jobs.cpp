#include "libmpi/dynamic/own_jobs.hpp"

#include <dlfcn.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "libmpi/dynamic/leader_link.hpp"
#include "libmpi/p2p/processes.hpp"
#include "libmpi/p2p/progress.hpp"
#include "libmpi/support/blocked_signals.hpp"
#include "mpid/base/build_info.hpp"
#include "mpid/base/text.hpp"

namespace mpid::dynamic {
namespace {

using Words = std::vector<std::string>;

constexpr int status_of_failed_start = 126;
constexpr int status_of_signal = 128;

std::vector<std::shared_ptr<OwnJob>>& own_jobs() {
  static auto& jobs = *new std::vector<std::shared_ptr<OwnJob>>;
  return jobs;
}

// The library of each ABI lies at its own depth below the prefix.
std::string find_mpictl() {
  Dl_info library{};
  ::dladdr(reinterpret_cast<const void*>(&find_mpictl), &library);
  const std::unique_ptr<char, void (*)(void*)> real_path{::realpath(library.dli_fname, nullptr), std::free};
  std::string folder = real_path ? real_path.get() : "";
  for (std::size_t slash = 0; (slash = folder.rfind('/')) != std::string::npos;) {
    folder.resize(slash);
    std::string program = fmt::format("{}/{}/mpictl", folder, build_info::bin_dir);
    if (::access(program.c_str(), X_OK) == 0) return program;
  }
  fail(ErrorCode::spawn, "mpictl is not installed beside {}", in_quotes(library.dli_fname));
}

// We listen on loopback, so hints can name only this machine; mpictl checks that they do.
Words host_options(const wire::Spawn& request) {
  Words hosts;
  for (const wire::SpawnProgram& program : request.programs) {
    if (program.hosts.empty() && !program.hostfile.empty()) return {"--hostfile", program.hostfile};
    hosts.push_back(program.hosts.empty() ? "localhost" : program.hosts);
  }
  return {"--hosts", join(hosts, ",")};
}

Words submit_command(const wire::Spawn& request) {
  Words words = host_options(request);
  words.insert(words.begin(), {find_mpictl(), "submit", "--stdin", "none"});
  for (const wire::SpawnProgram& program : request.programs) {
    if (&program != &request.programs.front()) words.emplace_back(":");
    words.insert(words.end(), {"-n", std::to_string(program.ranks), "--chdir", program.directory});
    if (&program == &request.programs.back()) {
      words.emplace_back("--");
    } else if (program.command.front().starts_with('-') || std::ranges::count(program.command, ":") > 0) {
      fail(ErrorCode::spawn, "without a launcher, only the last command may begin with '-' or have the argument ':'");
    }
    words.insert(words.end(), program.command.begin(), program.command.end());
  }
  return words;
}

Words submit_environment(const wire::Spawn& request) {
  const std::string assignment = std::string{wire::parent_port_variable} + '=';
  Words variables = {assignment + request.parent_port};
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view{*variable}.starts_with(assignment)) variables.emplace_back(*variable);
  }
  return variables;
}

std::vector<char*> pointers_to(Words& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Runs in the vfork child, which shares our memory until the exec. So none of the user's signal handlers may run in it.
[[noreturn]] void become_mpictl(pid_t parent, char* const* command, char* const* environment) {
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);  // unlike SIGKILL, it lets mpictl tell why its job has failed
  std::signal(SIGTERM, SIG_DFL);
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action{};
    if (::sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) std::signal(signal, SIG_DFL);
  }
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::close_range(STDERR_FILENO + 1, ~0U, 0);
  if (::getppid() == parent) ::execve(command[0], command, environment);
  ::_exit(status_of_failed_start);
}

[[gnu::noinline]] pid_t start_mpictl(char* const* command, char* const* environment) {
  const pid_t parent = ::getpid();
  // NOLINTNEXTLINE(*vfork*): fork copies the page tables of a large process, and posix_spawn sets no death signal
  const pid_t child = ::vfork();
  if (child == 0) become_mpictl(parent, command, environment);  // NOLINT(*Vfork*)
  return child;
}

// The kernel sends the death signal when the forking thread exits, not the process. So each child is started by a
// thread of its own, which runs this and waits for the child.
void run_mpictl(const std::shared_ptr<OwnJob>& job, Words command, Words environment) {
  const pid_t child = start_mpictl(pointers_to(command).data(), pointers_to(environment).data());
  int status = W_EXITCODE(status_of_failed_start, 0);
  if (child > 0) ::waitpid(child, &status, 0);
  job->status = WIFSIGNALED(status) ? status_of_signal + WTERMSIG(status) : WEXITSTATUS(status);
  ::eventfd_write(job->ended.get(), 1);
}

bool has_ended(const std::shared_ptr<OwnJob>& job) {
  pollfd ended{job->ended.get(), POLLIN, 0};
  return ::poll(&ended, 1, 0) > 0;
}

}  // namespace

std::shared_ptr<OwnJob> submit_own_job(const wire::Spawn& request) {
  std::erase_if(own_jobs(), has_ended);
  auto job = std::make_shared<OwnJob>();
  job->ended = opened(::eventfd(0, EFD_CLOEXEC), ErrorCode::spawn, "eventfd");
  const BlockedSignals blocked;
  std::thread{run_mpictl, job, submit_command(request), submit_environment(request)}.detach();
  own_jobs().push_back(job);
  return job;
}

void wait_for_own_jobs() {
  for (const std::shared_ptr<OwnJob>& job : std::exchange(own_jobs(), {}))
    p2p::wait_for_descriptor(job->ended.get(), POLLIN);
}

}  // namespace mpid::dynamic
