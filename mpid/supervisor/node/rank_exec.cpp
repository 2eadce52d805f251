#include "mpid/supervisor/node/rank_exec.hpp"

#include <fcntl.h>
#include <linux/close_range.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "mpid/base/text.hpp"

namespace mpid {
namespace {

constexpr const char* shell = "/bin/sh";

Cause cannot_enter(const std::string& directory, const std::string& who, int error_number) {
  return make_refusal(
      fmt::format("{} cannot enter the directory {}: {}", who, printable(directory), std::strerror(error_number)));
}

Cause cannot_run(int status, const std::string& name, const std::string& who, std::string_view why) {
  return make_failure(status, fmt::format("{} cannot run {}: {}", who, in_quotes(name), why));
}

}  // namespace

std::variant<PreparedProgram, Cause> prepare_program(const protocol::Assignment& assignment,
                                                     const protocol::Inheritance& inheritance,
                                                     const protocol::Program& program, const std::string& who) {
  const Fd directory{::open(program.directory().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
  if (!directory || ::faccessat(directory.get(), ".", X_OK, 0) < 0)
    return cannot_enter(program.directory(), who, errno);

  Environment environment = program_environment(assignment, inheritance, program);
  const std::string name = program.command().empty() ? "" : program.command(0);
  const Result<Executable> executable =
      find_executable(name, environment.get("PATH").value_or("/usr/local/bin:/usr/bin:/bin"), directory.get());
  if (!executable) {
    const bool missing = executable.error().error_number() == ENOENT;
    return cannot_run(missing ? protocol::exit_status::not_found : protocol::exit_status::cannot_run, name, who,
                      executable.error().message());
  }
  std::vector<std::string> command{program.command().begin(), program.command().end()};
  Result<Inspection> inspection =
      inspect_program(name, std::span{command}.subspan(1), *executable, directory.get(), environment);
  if (!inspection) return cannot_run(protocol::exit_status::refused, name, who, inspection.error().message());
  return PreparedProgram{.command = std::move(command),
                         .directory = program.directory(),
                         .executable = *executable,
                         .environment = std::move(environment),
                         .inspection = std::move(*inspection)};
}

Cause explain(const ExecFailure& failure, const PreparedProgram& program, const std::string& who) {
  const char* why = std::strerror(failure.error_number);
  switch (failure.step) {
    case ExecFailure::Step::descriptors:
      return make_refusal(fmt::format("{} cannot be given its streams: {}", who, why));
    case ExecFailure::Step::directory:
      return cannot_enter(program.directory, who, failure.error_number);
    case ExecFailure::Step::binding:
      return make_refusal(fmt::format("{} cannot be bound to its cores: {}; try --bind none", who, why));
    case ExecFailure::Step::program:
      break;
  }
  if (failure.error_number == ENOENT) why = "the loader or interpreter that it names is missing";
  return cannot_run(protocol::exit_status::cannot_run, program.command[0], who, why);
}

RankExec::RankExec(std::uint32_t rank, const PreparedProgram& program, const protocol::Inheritance& inheritance,
                   std::vector<std::string> identity, std::array<Fd, 3> streams)
    : rank_(rank),
      program_(program),
      inheritance_(inheritance),
      identity_(std::move(identity)),
      streams_(std::move(streams)) {
  for (const std::string& word : program.command) arguments_.push_back(word.c_str());
  arguments_.push_back(nullptr);
  shell_arguments_ = {shell, program.executable.path.c_str()};
  shell_arguments_.insert(shell_arguments_.end(), arguments_.begin() + 1, arguments_.end());
  for (const std::string& entry : program.environment.entries) environment_.push_back(entry.c_str());
  for (const std::string& entry : identity_) environment_.push_back(entry.c_str());
  environment_.push_back(nullptr);
}

void RankExec::bind_to(const protocol::CpuSet& cpus) {
  for (const std::uint32_t cpu : cpus.cpus()) {
    cpus_.resize(std::max<std::size_t>(cpus_.size(), (cpu / CPU_SETSIZE) + 1));
    CPU_SET(cpu % CPU_SETSIZE, &cpus_[cpu / CPU_SETSIZE]);
  }
}

void RankExec::run(int report_pipe) const {
  const auto fail = [&](ExecFailure::Step step) {
    const ExecFailure failure{.rank = rank_, .step = step, .error_number = errno};
    [[maybe_unused]] const ssize_t written = ::write(report_pipe, &failure, sizeof failure);
  };
  const auto& [input, output, error] = streams_;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);  // in case the supervisor and its starter die together
  if (::getppid() != supervisor_) ::_exit(protocol::exit_status::refused);
  // Or Yama would keep mpid-stacks out.
  ::prctl(PR_SET_PTRACER, admits_debuggers_ ? PR_SET_PTRACER_ANY : static_cast<unsigned long>(supervisor_));
  ::setpgid(0, 0);  // so that a script's `kill 0` reaches its own processes alone
  ::syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
  if (passed_on_) ::fcntl(passed_on_.get(), F_SETFD, 0);
  if (::dup2(input.get(), STDIN_FILENO) < 0 || ::dup2(output.get(), STDOUT_FILENO) < 0 ||
      ::dup2((error ? error : output).get(), STDERR_FILENO) < 0) {
    fail(ExecFailure::Step::descriptors);
  } else if (::chdir(program_.directory.c_str()) < 0) {
    fail(ExecFailure::Step::directory);
  } else if (!cpus_.empty() && ::sched_setaffinity(0, cpus_.size() * sizeof(cpu_set_t), cpus_.data()) < 0) {
    fail(ExecFailure::Step::binding);
  } else {
    inherit_limits_and_signals();
    char* const* environment = const_cast<char* const*>(environment_.data());
    ::execve(program_.executable.path.c_str(), const_cast<char* const*>(arguments_.data()), environment);
    if (errno == ENOEXEC && program_.executable.needs_shell) {
      ::execve(shell, const_cast<char* const*>(shell_arguments_.data()), environment);
    }
    fail(ExecFailure::Step::program);
  }
  ::_exit(protocol::exit_status::cannot_run);
}

// The supervisor has every signal blocked and at its default.
void RankExec::inherit_limits_and_signals() const {
  for (const protocol::SoftLimit& wanted : inheritance_.limits()) {
    const auto resource = static_cast<decltype(RLIMIT_CORE)>(wanted.resource());
    rlimit limit{};
    if (::getrlimit(resource, &limit) < 0 || limit.rlim_cur == wanted.value()) continue;
    limit.rlim_cur = std::min<rlim_t>(wanted.value(), limit.rlim_max);
    ::setrlimit(resource, &limit);
  }
  for (const std::uint32_t signal : inheritance_.ignored_signals()) (void)::signal(static_cast<int>(signal), SIG_IGN);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace mpid
