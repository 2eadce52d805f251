#include "mpid/supervisor/node/rank_processes.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <utility>

#include "mpid/base/text.hpp"
#include "mpid/placement/gpus.hpp"
#include "mpid/supervisor/common/mpi_needs.hpp"
#include "mpid/supervisor/common/wording.hpp"
#include "mpid/supervisor/node/pmi/pmi_service.hpp"
#include "mpid/supervisor/node/program/stand_ins.hpp"

namespace mpid {
namespace {

constexpr std::size_t ranks_per_batch = 16;  // between batches the loop serves heartbeats, signals and early ranks

std::string describe_binding(const protocol::CpuSet* cpus) {
  if (cpus == nullptr) return "is not bound";
  std::vector<std::uint32_t> numbers{cpus->cpus().begin(), cpus->cpus().end()};
  std::sort(numbers.begin(), numbers.end());
  return fmt::format("is bound to CPU{} {}", numbers.size() == 1 ? "" : "s", format_ranges(numbers));
}

std::string describe_gpus(const std::vector<protocol::GpuGrant::Gpu>& gpus) {
  if (gpus.empty()) return {};
  const std::string addresses = gpu_addresses(gpus);
  return fmt::format(", and has GPU{} {}{}", gpus.size() == 1 ? "" : "s", printable(gpu_names(gpus)),
                     addresses.empty() ? "" : " at " + addresses);
}

std::string describe_exit(const siginfo_t& exit) {
  return exit.si_code == CLD_EXITED ? fmt::format("exited with status {}", exit.si_status)
                                    : "was killed by " + signal_name(exit.si_status);
}

}  // namespace

RankProcesses::RankProcesses(const JobContext& job, RankEnclosure& enclosure, std::shared_ptr<const LocalWorld> world,
                             std::string supervisor_socket, Hooks hooks)
    : job_(job),
      enclosure_(enclosure),
      world_(std::move(world)),
      supervisor_socket_(std::move(supervisor_socket)),
      hooks_(std::move(hooks)),
      next_batch_(job.loop) {
  prepare();
}

void RankProcesses::prepare() {
  struct Outcome {
    Programs programs;
    std::optional<Cause> failure;
  };
  // The thread has its own copies, since a dead file server may keep it beyond the job's end.
  auto work = [world = world_, assignment = job_.assignment, inheritance = job_.plan.inheritance()] {
    Outcome outcome;
    for (const std::uint32_t rank : world->ranks) {
      const std::uint32_t number = world->program_of(rank);
      if (outcome.programs.contains(number)) continue;
      auto prepared = prepare_program(assignment, inheritance, world->plan.programs(static_cast<int>(number)),
                                      describe_rank(world->number(), rank, assignment.node()));
      if (const Cause* cause = std::get_if<Cause>(&prepared)) {
        outcome.failure = *cause;
        break;
      }
      outcome.programs.emplace(number, std::get<PreparedProgram>(std::move(prepared)));
    }
    return outcome;
  };
  job_.loop.offload(lifetime_, std::move(work), [this](Outcome outcome) {
    programs_ = std::move(outcome.programs);
    report_prepared(outcome.failure ? outcome.failure : refusal_of_spawn());
  });
}

std::optional<Cause> RankProcesses::refusal_of_spawn() const {
  if (world_->number() == 0) return std::nullopt;
  for (const auto& [number, program] : programs_) {
    const Result<void> checked = check_spawned(program.inspection.needs, job_.settings.mpi, job_.linked);
    if (!checked) return make_refusal(checked.error());
  }
  return std::nullopt;
}

void RankProcesses::report_prepared(const std::optional<Cause>& failure) {
  protocol::ToLead message;
  protocol::WorldReport& report = *message.mutable_prepared();
  report.set_world(world_->number());
  if (failure) *report.mutable_failure() = *failure;
  for (const auto& [number, program] : programs_) *report.add_needs() = program.inspection.needs;
  if (job_.plan.report_bindings() && world_->number() == 0) {
    for (std::size_t local_rank = 0; local_rank < world_->ranks.size(); ++local_rank) {
      report.add_notices(describe(world_->ranks[local_rank]) + ' ' + describe_binding(cpus_of(local_rank)) +
                         describe_gpus(gpus_of_rank(world_->gpus, local_rank)));
    }
  }
  job_.send(std::move(message));
}

void RankProcesses::start(PmiService* pmi) {
  if (!starting_) return;
  pmi_ = pmi;
  if (pmi == nullptr) return start_first_batch();
  std::vector<protocol::MpiNeeds> needs;
  for (const auto& [number, program] : programs_) needs.push_back(program.inspection.needs);
  pmi->open(needs, lifetime_.guard([this](const Result<void>& opened) {
    opened ? start_first_batch() : report_started(make_refusal(opened.error()));
  }));
}

void RankProcesses::start_first_batch() {
  if (!starting_) return;
  for (auto& [number, program] : programs_) {
    if (!job_.linked) offer_stand_ins(program.inspection, job_.settings.mpi, world_->size(), program.environment);
    if (!job_.plan.streams().has_output_terminal()) ask_for_prompt_output(program.environment);
    ask_for_tracebacks(program.environment);
    if (pmi_ != nullptr) pmi_->tune(program.environment);
  }
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) < 0) {
    report_started(make_refusal(errno_error("cannot start {}: pipe", describe(world_->ranks[0]))));
    return;
  }
  report_reader_.reset(ends[0]);
  report_writer_.reset(ends[1]);
  report_watch_.emplace(job_.loop, report_reader_.get());
  report_watch_->when_readable([this] { read_exec_reports(); });
  start_some();
}

void RankProcesses::hold(bool held) {
  held_ = held;
  if (!held) start_some();
}

void RankProcesses::stop_starting() {
  starting_ = false;
  report_writer_.reset();
}

void RankProcesses::for_each_running(const std::function<void(std::uint32_t rank, pid_t pid)>& visit) const {
  for (std::size_t local_rank = 0; local_rank < processes_.size(); ++local_rank) {
    if (processes_[local_rank].pidfd) visit(world_->ranks[local_rank], processes_[local_rank].pid);
  }
}

void RankProcesses::start_some() {
  if (held_ || !report_writer_) return;
  const std::size_t end = std::min(processes_.size() + ranks_per_batch, world_->ranks.size());
  if (const Result<void> started = start_up_to(end); !started) {
    report_started(make_refusal(started.error()));
  } else if (end == world_->ranks.size()) {
    stop_starting();
  } else {
    next_batch_.start({}, [this] { start_some(); });
  }
}

// The forks follow each other directly, since each page that is written between two of them must be copied.
Result<void> RankProcesses::start_up_to(std::size_t end) {
  const std::size_t first = processes_.size();
  const auto blame = [this](std::size_t local_rank, const Error& error) {
    return error.context("cannot start {}", describe(world_->ranks[local_rank]));
  };
  std::deque<RankExec> execs;
  for (std::size_t local_rank = first; local_rank < end; ++local_rank) {
    const std::uint32_t rank = world_->ranks[local_rank];
    Result<std::array<Fd, 3>> streams = hooks_.open_streams(rank);
    if (!streams) return blame(local_rank, streams.error());
    Result<PmiService::Access> access = pmi_ != nullptr ? pmi_->admit(local_rank) : PmiService::Access{};
    if (!access) return blame(local_rank, access.error());
    std::vector<std::string> identity = identity_variables(job_, supervisor_socket_, *world_, local_rank);
    identity.insert(identity.end(), access->variables.begin(), access->variables.end());
    execs.emplace_back(rank, programs_.at(world_->program_of(rank)), job_.plan.inheritance(), std::move(identity),
                       std::move(*streams));
    execs.back().pass_on(std::move(access->socket));
    if (job_.plan.awaits_debugger()) execs.back().admit_debuggers();
    if (const protocol::CpuSet* cpus = cpus_of(local_rank)) execs.back().bind_to(*cpus);
  }
  std::vector<Result<Child>> children;
  children.reserve(execs.size());
  for (const RankExec& exec : execs) {
    if (!children.emplace_back(enclosure_.start([&] { exec.run(report_writer_.get()); }))) break;
  }
  for (Result<Child>& child : children) {
    if (!child) return blame(processes_.size(), child.error());
    watch(std::move(*child));
  }
  return {};
}

void RankProcesses::watch(Child child) {
  const std::size_t local_rank = processes_.size();
  Process& process = processes_.emplace_back();
  process.pid = child.pid;
  process.pidfd = std::move(child.pidfd);
  ::fcntl(process.pidfd.get(), F_SETFL, O_NONBLOCK);
  process.exit_watch.emplace(job_.loop, process.pidfd.get());
  process.exit_watch->when_readable([this, local_rank] { reap(local_rank); });
  ++running_;
  if (job_.log.enabled()) {
    const std::uint32_t rank = world_->ranks[local_rank];
    job_.log.write("{} started with pid {}: {}", describe_key({world_->number(), rank}), process.pid,
                   join(programs_.at(world_->program_of(rank)).command, " "));
  }
}

void RankProcesses::read_exec_reports() {
  if (!report_watch_) return;
  ExecFailure failure;
  const ssize_t count = ::read(report_reader_.get(), &failure, sizeof failure);
  if (count == sizeof failure) {
    report_started(explain(failure, programs_.at(world_->program_of(failure.rank)), describe(failure.rank)));
  } else if (count == 0 || complete()) {
    report_started(std::nullopt);
  } else {
    report_watch_->when_readable([this] { read_exec_reports(); });
  }
}

void RankProcesses::report_started(const std::optional<Cause>& failure) {
  stop_starting();
  report_watch_.reset();
  report_reader_.reset();
  protocol::ToLead message;
  message.mutable_started()->set_world(world_->number());
  if (failure) *message.mutable_started()->mutable_failure() = *failure;
  for (const Process& process : processes_) message.mutable_started()->add_pids(process.pid);
  for (const auto& [number, program] : programs_) {
    auto& executables = *message.mutable_started()->mutable_executables();
    while (std::cmp_less(executables.size(), number)) executables.Add();
    const std::string& path = program.executable.path;
    executables.Add(path.starts_with('/') ? std::string{path} : program.directory + '/' + path);
  }
  job_.send(std::move(message));
}

void RankProcesses::reap(std::size_t local_rank) {
  Process& process = processes_[local_rank];
  siginfo_t exit{};
  if (::waitid(P_PIDFD, static_cast<id_t>(process.pidfd.get()), &exit, WEXITED) < 0 && errno == EAGAIN) {
    // A debugger is tracing the rank. Its pidfd stays readable, so a timer polls instead.
    process.retry.emplace(job_.loop).start(std::chrono::milliseconds{20}, [this, local_rank] { reap(local_rank); });
    return;
  }
  process.exit_watch.reset();
  process.pidfd.reset();
  --running_;
  if (job_.log.enabled()) {
    job_.log.write("{} {}", describe_key({world_->number(), world_->ranks[local_rank]}), describe_exit(exit));
  }
  read_exec_reports();  // a failure to start comes before the exit that follows from it
  const auto on_exit = hooks_.on_exit;
  on_exit(world_->ranks[local_rank], exit);
}

void RankProcesses::signal(int signal) {
  for (const Process& process : processes_) {
    if (process.pidfd) ::syscall(SYS_pidfd_send_signal, process.pidfd.get(), signal, nullptr, 0);
  }
}

const protocol::CpuSet* RankProcesses::cpus_of(std::size_t local_rank) const {
  const auto index = static_cast<int>(local_rank);
  const bool bound = world_->number() == 0 && index < job_.assignment.cpus_of_rank_size();
  return bound ? &job_.assignment.cpus_of_rank(index) : nullptr;
}

std::string RankProcesses::describe(std::uint32_t rank) const {
  return describe_rank(world_->number(), rank, job_.assignment.node());
}

}  // namespace mpid
