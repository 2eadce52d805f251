#include "mpid/supervisor/node/node.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>

#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/event/tcp.hpp"
#include "mpid/placement/gpus.hpp"
#include "mpid/protocol/job_settings.hpp"
#include "mpid/supervisor/node/streams/descriptor_name.hpp"

namespace mpid {
namespace {

// After the loss of the lead, MPI_Finalize still waits this long: ranks on other nodes may be receiving from ours.
constexpr std::chrono::seconds wait_without_lead{2};

std::size_t allowed_cpu_count() {
  cpu_set_t cpus;
  return ::sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? static_cast<std::size_t>(CPU_COUNT(&cpus)) : CPU_SETSIZE;
}

// Once a process has a second thread, each growth of its descriptor table makes it sleep for milliseconds.
void reserve_descriptors(std::size_t ranks) {
  constexpr std::size_t per_rank = 5;
  constexpr std::size_t others = 96;
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t highest = std::min<rlim_t>(others + (ranks * per_rank), limit.rlim_cur - 1);
  const Fd placeholder{::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, static_cast<int>(highest))};
}

Result<std::string> address_for_ranks(const protocol::JobPlan& plan, const protocol::Assignment& assignment) {
  if (plan.networks().empty()) return assignment.rank_address();
  for (const std::string& network : plan.networks()) {
    if (Result<std::string> address = address_in(network)) return address;
  }
  const std::vector<std::string> names{plan.networks().begin(), plan.networks().end()};
  return make_error("it has no address on the network that the job asks for, {}", in_quotes(join(names, ",")));
}

std::string limit_note(const Usage& usage) {
  if (usage.out_of_memory_kills > 0 && usage.memory_limit_hits > 0) {
    return fmt::format("the job ran out of memory there (limit {}, peak {})",
                       format_rounded_size(usage.memory_limit_bytes), format_rounded_size(usage.peak_memory_bytes));
  }
  if (usage.out_of_memory_kills > 0) {
    return fmt::format("the node ran out of memory for its jobs (this one's peak was {}{})",
                       format_rounded_size(usage.peak_memory_bytes),
                       usage.memory_limit_bytes > 0 ? ", within its limit" : "");
  }
  return usage.refused_forks > 0 ? "the job reached the node's limit of processes and threads (max_tasks)" : "";
}

}  // namespace

Node::World::World(Node& node, const std::shared_ptr<const LocalWorld>& layout)
    : layout(layout),
      service(node.job_, {node.mpi_ranks_, node.failure_lines_, node.recordings_}, layout),
      processes(node.job_, *node.enclosure_, layout, node.server_->name(),
                {.open_streams = std::bind_front(&Node::open_streams, &node, layout->number()),
                 .on_exit = std::bind_front(&Node::rank_exited, &node, layout->number())}) {}

Node::Node(Loop& loop, const protocol::Assignment& assignment, SendToLead send)
    : job_{.loop = loop, .assignment = assignment, .send = std::move(send)},
      outputs_(loop, {.on_output =
                          [this](protocol::RankOutput output) {
                            protocol::ToLead message;
                            *message.mutable_output() = std::move(output);
                            job_.send(std::move(message));
                          },
                      .on_all_closed =
                          [this] {
                            if (teardown_) teardown_->advance();
                          }}),
      inputs_(loop, {.on_taken =
                         [this](std::size_t bytes) {
                           protocol::ToLead message;
                           message.set_input_taken(bytes);
                           job_.send(std::move(message));
                         },
                     .on_all_closed =
                         [this] {
                           protocol::ToLead message;
                           message.set_input_closed(true);
                           job_.send(std::move(message));
                         }}) {}

void Node::receive(protocol::ToNode message) {
  using Kind = protocol::ToNode::KindCase;
  switch (message.kind_case()) {
    case Kind::kPlan:
      if (const Result<void> taken = take_plan(std::move(*message.mutable_plan())); !taken) job_.fail(taken.error());
      break;
    case Kind::kPrepare:
      prepare(std::move(*message.mutable_prepare()));
      break;
    case Kind::kStart:
      if (World* world = find(message.start())) world->processes.start(world->pmi.get());
      break;
    case Kind::kDrop:
      drop(message.drop());
      break;
    case Kind::kEndpoint:
      if (World* world = find(message.endpoint().rank().world())) world->service.take_endpoint(message.endpoint());
      break;
    case Kind::kRelease:
      if (World* world = find(message.release().world())) world->service.release(message.release().round());
      break;
    case Kind::kAnswer:
      take_answer(message.answer());
      break;
    case Kind::kLoss:
      for (auto& [number, world] : worlds_) world.service.take_loss(message.loss());
      break;
    case Kind::kInterruption:
      for (auto& [number, world] : worlds_) world.service.take_interruption(message.interruption());
      break;
    case Kind::kDecision:
      if (World* world = find(message.decision().rank().world())) world->service.take_decision(message.decision());
      break;
    case Kind::kKeepLinked:
      keep_linked(message.keep_linked());
      break;
    case Kind::kFence:
      if (PmiService* pmi = find_pmi()) pmi->take(message.fence());
      break;
    case Kind::kFetch:
      if (PmiService* pmi = find_pmi()) pmi->take(message.fetch());
      break;
    case Kind::kSignal:
      for (auto& [number, world] : worlds_) world.processes.signal(static_cast<int>(message.signal()));
      break;
    case Kind::kSuspend:
      suspend(message.suspend());
      break;
    case Kind::kTerminate:
      terminate(static_cast<int>(message.terminate()));
      break;
    case Kind::kDebuggerAttached:
      if (server_) server_->hold(false);
      break;
    case Kind::kProbe: {
      protocol::ToLead answer;
      answer.set_probed(true);
      job_.send(std::move(answer));
      break;
    }
    case Kind::kSurvey:
      if (!teardown_) survey(std::move(*message.mutable_survey()));
      break;
    case Kind::kClock:
      recordings_.take_reading(message.clock());
      break;
    case Kind::kInput:
      inputs_.add(std::move(*message.mutable_input()));
      break;
    default:
      break;
  }
}

Result<void> Node::take_plan(protocol::JobPlan plan) {
  if (teardown_) return {};
  job_.plan = std::move(plan);
  ::umask(job_.plan.inheritance().umask());
  Result<JobSettings> settings = read_job_settings(job_.plan.settings());
  if (!settings) return settings.error();
  job_.settings = within_ceilings(std::move(*settings), job_.assignment);
  Result<std::string> address = address_for_ranks(job_.plan, job_.assignment);
  if (!address) return address.error();
  job_.address = std::move(*address);
  if (job_.settings.log_level == JobLogLevel::debug) {
    job_.log.enable([this](const std::string& line) {
      protocol::ToLead message;
      message.set_log(line);
      job_.send(std::move(message));
    });
  }
  Result<std::unique_ptr<RankEnclosure>> enclosure = RankEnclosure::open(job_.loop, job_.assignment.cgroup());
  if (!enclosure) return enclosure.error();
  enclosure_ = std::move(*enclosure);
  Result<std::unique_ptr<RankServer>> server =
      RankServer::open(job_.loop, {.on_hello = std::bind_front(&Node::greet, this),
                                   .on_crash = std::bind_front(&Node::report_crash, this),
                                   .on_failed = std::bind_front(&JobContext::fail, &job_)});
  if (!server) return server.error();
  server_ = std::move(*server);
  server_->hold(job_.plan.awaits_debugger());
  recordings_.start_clock();
  return {};
}

void Node::prepare(protocol::WorldPlan plan) {
  if (teardown_ || !server_) return;
  const auto layout = std::make_shared<LocalWorld>(std::move(plan));
  std::size_t ranks = layout->ranks.size();
  for (const auto& [number, world] : worlds_) ranks += world.layout->ranks.size();
  const auto refuse = [&](const Error& why) {
    protocol::ToLead message;
    message.mutable_prepared()->set_world(layout->number());
    *message.mutable_prepared()->mutable_failure() = make_refusal(why);
    job_.send(std::move(message));
  };
  if (ranks > max_ranks_per_node) {
    return refuse(make_error("node {} would have {} of the job's ranks; the limit is {}", job_.assignment.node(), ranks,
                             max_ranks_per_node));
  }
  Result<protocol::GpuGrant> gpus = choose_gpus(*layout);
  if (!gpus) return refuse(gpus.error());
  layout->gpus = std::move(*gpus);
  reserve_descriptors(ranks);
  layout->crowded = job_.assignment.crowded() || (layout->number() > 0 && ranks > allowed_cpu_count());
  worlds_.try_emplace(layout->number(), *this, layout).first->second.processes.hold(suspended_);
}

// The starter has chosen for the first world. Spawned ranks are not bound, so only the job's running ranks matter.
Result<protocol::GpuGrant> Node::choose_gpus(const LocalWorld& world) const {
  const protocol::GpuGrant& granted = job_.assignment.gpus();
  if (world.number() == 0 || granted.per_rank() == 0) return granted;
  std::vector<Gpu> gpus;
  for (const protocol::GpuGrant::Gpu& gpu : granted.gpus())
    gpus.push_back({.name = gpu.name(), .address = gpu.address()});
  GpuLedger ledger{gpus};
  for (const auto& [number, other] : worlds_) {
    const LocalWorld& layout = *other.layout;
    other.processes.for_each_running([&](std::uint32_t rank, pid_t /*pid*/) {
      for (const protocol::GpuGrant::Gpu& gpu : gpus_of_rank(layout.gpus, layout.local_rank_of(rank).value_or(0)))
        ledger.add_ranks(gpu_identity(gpu), 1);
    });
  }
  const GpuRequest request{.ranks = static_cast<std::uint32_t>(world.ranks.size()), .per_rank = granted.per_rank()};
  if (ledger.has_room(request)) return ledger.choose(request, {});
  return too_few_gpus(request.per_rank, fmt::format("node {} offers {}", job_.assignment.node(), gpus.size()));
}

void Node::keep_linked(const protocol::KeepLinked& order) {
  job_.linked = true;
  memory_claims_.emplace(job_.loop, job_.assignment.session_directory());
  if (World* world = find(0)) world->pmi = std::make_unique<PmiService>(job_, world->layout, order);
}

void Node::take_answer(const protocol::RankAnswer& answer) {
  World* world = find(answer.rank().world());
  if (world != nullptr && !(world->pmi && world->pmi->take(answer))) world->service.answer(answer);
}

void Node::drop(std::uint32_t world) {
  World* dropped = find(world);
  if (dropped == nullptr) return;
  dropped->processes.stop_starting();
  dropped->processes.signal(SIGKILL);
  if (dropped->processes.complete()) worlds_.erase(world);
}

void Node::suspend(bool suspended) {
  if (teardown_) return;
  suspended_ = suspended;
  if (enclosure_) enclosure_->signal_all(suspended ? SIGSTOP : SIGCONT);
  for (auto& [number, world] : worlds_) world.processes.hold(suspended);
}

void Node::terminate(int signal) {
  survey_responder_.cancel();
  failure_lines_.stop();
  if (memory_claims_) memory_claims_->look();
  for (auto& [number, world] : worlds_) world.processes.stop_starting();
  if (!teardown_) {
    const auto ranks_run = [this] {
      return std::any_of(worlds_.begin(), worlds_.end(),
                         [](auto& world) { return !world.second.processes.complete(); });
    };
    const auto report_all_mpi_done = [this] {
      for (auto& [number, world] : worlds_) report_mpi_done(world);
    };
    teardown_.emplace(job_.loop,
                      Teardown::Parts{.log = job_.log,
                                      .enclosure = enclosure_.get(),
                                      .outputs = outputs_,
                                      .session_directory = job_.assignment.session_directory(),
                                      .grace = job_.settings.grace,
                                      .ran_another_mpi = job_.linked,
                                      .ranks_run = ranks_run,
                                      .describe = std::bind_front(&Node::describe_processes, this),
                                      .wind_down = std::bind_front(&Node::wind_down, this),
                                      .on_cut_short = std::bind_front(&Node::report_cut_short, this),
                                      .on_killed = report_all_mpi_done,
                                      .done = [this] { recordings_.send_all([this] { report_finished(); }); }});
  }
  teardown_->ask(signal);
}

void Node::lose_lead() {
  lead_lost_at_ = std::chrono::steady_clock::now();
  terminate(SIGTERM);
}

void Node::wind_down(bool nearly_over) {
  const bool alone = lead_lost_at_ && std::chrono::steady_clock::now() - *lead_lost_at_ > wait_without_lead;
  Awaited awaited = alone ? Awaited::living_here : Awaited::living;
  if (nearly_over) awaited = Awaited::nobody;
  for (auto& [number, world] : worlds_) {
    world.service.wind_down(awaited);
    if (world.pmi) world.pmi->wind_down(awaited);
    if (world.service.is_mpi_done() && (!world.pmi || world.pmi->is_mpi_done())) report_mpi_done(world);
  }
}

void Node::report_mpi_done(World& world) const {
  if (std::exchange(world.mpi_done, true)) return;
  protocol::ToLead message;
  message.set_mpi_done(world.layout->number());
  job_.send(std::move(message));
}

Signaller::Job Node::describe_processes() const {
  Signaller::Job job{.inputs = input_names_, .outputs = outputs_.names()};
  for (const auto& [number, world] : worlds_) {
    world.processes.for_each_running([&](std::uint32_t /*rank*/, pid_t pid) { job.ranks.insert(pid); });
  }
  return job;
}

void Node::report_cut_short() const {
  protocol::ToLead message;
  message.set_notice(
      fmt::format("node {} ended a process that outlived its rank and was still at work, so output may be missing",
                  job_.assignment.node()));
  job_.send(std::move(message));
}

void Node::survey(protocol::Survey survey) {
  std::map<RankKey, pid_t> running;
  for (const auto& entry : worlds_) {
    entry.second.processes.for_each_running([&](std::uint32_t rank, pid_t pid) { running[{entry.first, rank}] = pid; });
  }
  survey_responder_.begin(std::move(survey), std::move(running));
}

void Node::greet(RankConnection& connection, const wire::Hello& hello) {
  World* world = find_by_id(hello.world);
  if (world == nullptr) return connection.send(wire::Answer{.text = "the rank that started this process has ended"});
  world->service.greet(connection, hello.rank);
}

void Node::report_crash(RankConnection& connection, const wire::Crash& crash) {
  const World* world = find_by_id(crash.world);
  if (world == nullptr) return connection.hang_up();
  failure_lines_.report_crash(make_rank_id(world->layout->number(), crash.rank), connection.pid(),
                              static_cast<pid_t>(crash.thread), connection.hang_up_later());
}

Result<std::array<Fd, 3>> Node::open_streams(std::uint32_t world, std::uint32_t rank) {
  const protocol::StreamOptions& options = job_.plan.streams();
  Result<Fd> input = open_input(world, rank);
  if (!input) return input.error();
  OutputSharing sharing = reads_input(world, rank) ? OutputSharing::may_prompt : OutputSharing::never_prompts;
  if (world == 0 && worlds_.at(0).layout->size() == 1) sharing = OutputSharing::none;
  Result<Fd> output = outputs_.open({world, rank, false, sharing},
                                    options.has_output_terminal() ? &options.output_terminal() : nullptr);
  if (!output) return output.error();
  Result<Fd> error = Fd{};
  if (!options.merged()) {
    error =
        outputs_.open({world, rank, true, sharing}, options.has_error_terminal() ? &options.error_terminal() : nullptr);
  }
  if (!error) return error.error();
  return std::array{std::move(*input), std::move(*output), std::move(*error)};
}

bool Node::reads_input(std::uint32_t world, std::uint32_t rank) const {
  const protocol::StreamOptions& options = job_.plan.streams();
  return world == 0 && (options.input() == protocol::StreamOptions::INPUT_ALL ||
                        (options.input() == protocol::StreamOptions::INPUT_ONE_RANK && options.input_rank() == rank));
}

Result<Fd> Node::open_input(std::uint32_t world, std::uint32_t rank) {
  if (reads_input(world, rank)) {
    Result<Fd> input = direct_input_ ? Result<Fd>{std::move(direct_input_)} : inputs_.open();
    if (input) input_names_.insert(pipe_name(input->get()));
    return input;
  }
  Fd nothing{::open("/dev/null", O_RDONLY | O_CLOEXEC)};
  if (!nothing) return errno_error("/dev/null");
  return nothing;
}

void Node::rank_exited(std::uint32_t world, std::uint32_t rank, const siginfo_t& exit) {
  protocol::ToLead message;
  protocol::RankEnded& ended = *message.mutable_ended();
  *ended.mutable_rank() = make_rank_id(world, rank);
  const auto status = static_cast<std::uint32_t>(exit.si_status);
  exit.si_code == CLD_EXITED ? ended.set_exit_code(status) : ended.set_signal(status);
  ended.set_dumped_core(exit.si_code == CLD_DUMPED);
  World& home = worlds_.at(world);
  home.service.close_rank(ended, !teardown_ && job_.settings.on_failure == OnFailure::go_on);
  // A script may have died of the signal, while its MPI program goes on to finalize and must be served.
  if (home.pmi && !(teardown_ && home.pmi->is_in_mpi(rank))) home.pmi->close_rank(ended);
  if (teardown_) {
    teardown_->advance();
    return;
  }
  if (status != 0 && ended.limit_note().empty()) ended.set_limit_note(limit_note(enclosure_->usage()));
  job_.send(std::move(message));
  if (!home.processes.complete() || !home.service.is_mpi_done()) return;
  report_mpi_done(home);
  worlds_.erase(world);
}

void Node::report_finished() {
  protocol::ToLead last_output;
  last_output.set_output_ended(true);
  job_.send(std::move(last_output));

  const Usage usage = enclosure_ ? enclosure_->usage() : Usage{};
  protocol::ToLead message;
  message.mutable_finished()->set_node(job_.assignment.node());
  message.mutable_finished()->set_cpu_time_us(static_cast<std::uint64_t>(usage.cpu_time.count()));
  message.mutable_finished()->set_peak_memory_bytes(usage.peak_memory_bytes);
  if (mpi_ranks_.usage().has_most_waiting()) *message.mutable_finished()->mutable_mpi() = mpi_ranks_.usage();
  job_.send(std::move(message));
}

Node::World* Node::find_by_id(std::uint64_t id) {
  const auto found = std::ranges::find_if(worlds_, [&](auto& entry) { return entry.second.layout->plan.id() == id; });
  return found == worlds_.end() ? nullptr : &found->second;
}

PmiService* Node::find_pmi() {
  const World* world = find(0);
  return world == nullptr ? nullptr : world->pmi.get();
}

Node::World* Node::find(std::uint32_t world) {
  const auto found = worlds_.find(world);
  return found == worlds_.end() ? nullptr : &found->second;
}

}  // namespace mpid
