#include "mpid/supervisor/node/world_service.hpp"

#include <poll.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "mpid/base/settings_table.hpp"
#include "mpid/supervisor/common/messages.hpp"
#include "mpid/supervisor/common/wording.hpp"

namespace mpid {
namespace {

bool is_alive(pid_t pid) {
  if (pid == 0) return false;
  const Fd process{static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))};
  if (!process) return errno != ESRCH && errno != EINVAL;
  pollfd exit{.fd = process.get(), .events = POLLIN};
  return ::poll(&exit, 1, 0) == 0;
}

// Less than node_timeout, which leaves time for the rank to notice and for the lead to rule out other causes.
std::uint64_t link_timeout_ms(std::uint64_t node_timeout_ms) {
  constexpr std::uint64_t reserve_ms = 2000;
  return node_timeout_ms - std::min(reserve_ms, node_timeout_ms / 3);
}

std::vector<std::string> print_job_settings(const JobSettings& job) {
  const Settings settings{.job = job};
  std::vector<std::string> values;
  for (const SettingRow& row : setting_rows()) {
    if (row.scope == SettingScope::job) values.push_back(row.print(settings));
  }
  return values;
}

}  // namespace

WorldService::WorldService(const JobContext& job, NodeParts parts, std::shared_ptr<const LocalWorld> world)
    : job_(job),
      mpi_ranks_(parts.mpi_ranks),
      failure_lines_(parts.failure_lines),
      recordings_(parts.recordings),
      world_(std::move(world)),
      states_(world_->ranks.size()) {}

WorldService::~WorldService() {
  for (const RankState& state : states_) {
    if (state.connection != nullptr) state.connection->handlers = {};
  }
}

void WorldService::greet(RankConnection& connection, std::uint32_t rank) {
  const std::optional<std::size_t> local_rank = world_->local_rank_of(rank);
  if (!local_rank || states_[*local_rank].closed || states_[*local_rank].lost) {
    connection.send(
        wire::Answer{.text = fmt::format("rank {} is not running on node {}", rank, job_.assignment.node())});
    return;
  }
  const RankState& state = states_[*local_rank];
  if (state.mpi_pid != connection.pid() && is_alive(state.mpi_pid)) {
    connection.send(wire::RunAlone{});
    return;
  }
  if (state.connection != nullptr) program_exited(*local_rank);
  if (state.in_mpi && world_->size() > 1) {
    connection.send(wire::Answer{.text = "an earlier program of this rank ended without calling MPI_Finalize"});
  } else if (const Result<void> welcomed = welcome(connection, *local_rank); !welcomed) {
    const Error error = welcomed.error().context("shared memory for {} ranks", states_.size());
    error.error_number() == EMFILE ? job_.fail(error) : connection.send(wire::Answer{.text = error.message()});
  }
}

Result<void> WorldService::welcome(RankConnection& connection, std::size_t local_rank) {
  RankState& state = states_[local_rank];
  const std::uint32_t number = state.rounds_begun;
  if (!rounds_.contains(number)) {
    Result<Segment> segment = Segment::create(states_.size());
    if (!segment) return segment.error();
    rounds_.emplace(number, Round{.segment = std::move(*segment)});
    protocol::ToLead message;
    *message.mutable_joined() = make_rank_id(world_->number(), world_->ranks[local_rank], number);
    job_.send(std::move(message));
  }
  Result<Fd> memory = rounds_.at(number).segment.share();
  if (!memory) return memory.error();
  std::vector<Fd> descriptors;
  descriptors.push_back(std::move(*memory));
  wire::Welcome message = make_welcome(local_rank, number);
  if (message.watching.any()) {
    Result<Recordings::Place> place = recordings_.add({world_->number(), message.rank}, message.world);
    if (!place) return place.error();
    message.recording_offset = place->offset;
    descriptors.push_back(std::move(place->file));
  }
  connection.send(std::move(message), std::move(descriptors));

  log_call(local_rank, "MPI_Init");
  state = {.connection = &connection, .mpi_pid = connection.pid(), .rounds_begun = number + 1, .in_mpi = true};
  connection.handlers = {.on_message = std::bind_front(&WorldService::receive, this, local_rank),
                         .on_closed = [this, local_rank] { program_exited(local_rank); }};
  const auto ask = [this, local_rank, number](const std::string& survey) {
    mail_frame(local_rank, number, {wire::Kind::survey, survey});
  };
  mpi_ranks_.join(key_of(id_of(local_rank)),
                  {.pid = state.mpi_pid, .vitals = &rounds_.at(number).segment.vitals(local_rank), .ask = ask});
  for (const protocol::Loss& loss : losses_) mail_loss(local_rank, loss);
  for (const std::string& fields : interruptions_) mail_frame(local_rank, number, {wire::Kind::interruption, fields});
  return {};
}

wire::Welcome WorldService::make_welcome(std::size_t local_rank, std::uint32_t round_number) const {
  const protocol::Assignment& assignment = job_.assignment;
  const protocol::WatchOptions& watch = job_.plan.watch();
  const std::uint32_t rank = world_->ranks[local_rank];
  return {
      .version = wire::version,
      .world = world_->plan.id() + round_number,
      .rank = rank,
      .app_number = world_->program_of(rank),
      .universe_size = std::max(job_.plan.universe_size(), world_->size()),
      .node_of_rank = world_->node_of_rank,
      .node_name = assignment.node(),
      .job = assignment.job(),
      .supervisor_pid = static_cast<std::uint32_t>(::getpid()),
      .crowded = world_->crowded,
      .address = job_.address.empty() ? "127.0.0.1" : job_.address,
      .ports = ports_of(assignment),
      .link_timeout_ms = link_timeout_ms(assignment.node_timeout_ms()),
      .transports = job_.settings.transports,
      .eager_limit_bytes = job_.settings.eager_limit_bytes,
      .parent_port = round_number == 0 ? world_->plan.parent_port() : "",
      .job_settings = print_job_settings(job_.settings),
      .verbs = job_.settings.verbs,
      .progress = job_.settings.progress,
      .on_failure = job_.settings.on_failure,
      .watching = {watch.check(), !watch.profile().empty(), !watch.trace().empty()},
      .ofi_provider = job_.settings.ofi_provider,
  };
}

void WorldService::receive(std::size_t local_rank, wire::Kind kind, std::string_view fields) {
  if (kind == wire::Kind::snapshot) return mpi_ranks_.on_snapshot(key_of(id_of(local_rank)), fields);
  const auto handle_as = [&]<class Message>() {
    if (kind != Message::kind) return;
    if (const Result<Message> message = wire::decode_fields<Message>(fields)) {
      handle(local_rank, *message);
    } else {
      handle(local_rank,
             wire::Abort{.code = protocol::exit_status::refused, .reason = "it sent its supervisor a damaged message"});
    }
  };
  const auto handle_any = [&]<class... Messages>() { (handle_as.template operator()<Messages>(), ...); };
  handle_any.operator()<wire::Endpoint, wire::FindEndpoint, wire::Finalize, wire::Abort, wire::LinkFailed, wire::Spawn,
                        wire::Name, wire::Warning, wire::Interruption, wire::Proposal>();
}

void WorldService::handle(std::size_t local_rank, const wire::Endpoint& endpoint) {
  protocol::ToLead message;
  *message.mutable_endpoint()->mutable_rank() = id_of(local_rank);
  message.mutable_endpoint()->set_text(endpoint.content.substr(0, wire::Endpoint::max_content_bytes));
  take_endpoint(message.endpoint());
  if (spans_nodes()) job_.send(std::move(message));
}

void WorldService::handle(std::size_t local_rank, const wire::FindEndpoint& question) {
  if (question.rank >= world_->size()) return;
  EndpointSlot& slot = rounds_.at(round_of(local_rank)).endpoints[question.rank];
  if (slot.content) {
    mail(local_rank, round_of(local_rank), wire::Endpoint{.rank = question.rank, .content = *slot.content});
    return;
  }
  slot.waiting_local_ranks.push_back(local_rank);
  if (slot.waiting_local_ranks.size() > 1 || world_->local_rank_of(question.rank)) return;
  protocol::ToLead message;
  *message.mutable_find_endpoint() = make_rank_id(world_->number(), question.rank, round_of(local_rank));
  job_.send(std::move(message));
}

void WorldService::handle(std::size_t local_rank, const wire::Finalize& /*finalize*/) {
  if (std::exchange(states_[local_rank].finalizing, true)) return;
  log_call(local_rank, "MPI_Finalize");
  mpi_ranks_.begin_finalizing(key_of(id_of(local_rank)));
  if (++rounds_.at(round_of(local_rank)).finalizing == states_.size()) report_finalizing(round_of(local_rank));
  if (!losses_.empty()) report_if_survivors_finalize();
}

void WorldService::report_if_survivors_finalize() {
  std::optional<std::uint32_t> round_number;
  for (std::size_t local_rank = 0; local_rank < states_.size(); ++local_rank) {
    const RankState& state = states_[local_rank];
    if (state.lost) continue;
    if (state.connection == nullptr || !state.in_mpi || !state.finalizing) return;
    round_number = round_of(local_rank);
  }
  if (round_number) report_finalizing(*round_number);
}

void WorldService::report_finalizing(std::uint32_t round_number) {
  if (std::exchange(rounds_.at(round_number).reported, true)) return;
  protocol::ToLead message;
  *message.mutable_finalizing() = make_rank_id(world_->number(), world_->ranks[0], round_number);
  job_.send(std::move(message));
}

void WorldService::handle(std::size_t local_rank, const wire::Abort& abort) {
  states_[local_rank].failed = true;
  protocol::RankAborted aborted;
  *aborted.mutable_rank() = id_of(local_rank);
  aborted.set_code(job_.plan.watch().check() && !abort.mentions.empty() ? protocol::exit_status::refused : abort.code);
  aborted.set_reason(abort.reason);
  aborted.set_alone(abort.is_alone);
  aborted.set_is_finding(abort.is_finding);
  failure_lines_.report_abort(aborted, abort.mentions);
  if (const pid_t program = states_[local_rank].mpi_pid; abort.is_alone && is_alive(program)) ::kill(program, SIGKILL);
}

void WorldService::handle(std::size_t local_rank, const wire::LinkFailed& failure) {
  states_[local_rank].failed |= !failure.goes_on;
  protocol::ToLead message;
  protocol::RankLinkFailed& report = *message.mutable_link_failed();
  *report.mutable_rank() = id_of(local_rank);
  report.set_peer_world_id(failure.peer_world);
  report.set_peer_rank(failure.peer_rank);
  report.set_reason(failure.reason);
  job_.send(std::move(message));
}

void WorldService::handle(std::size_t local_rank, const wire::Spawn& spawn) {
  states_[local_rank].asking = true;
  protocol::ToLead message;
  protocol::SpawnQuestion& question = *message.mutable_spawn();
  *question.mutable_rank() = id_of(local_rank);
  question.set_parent_port(spawn.parent_port);
  const protocol::Program& parent =
      world_->plan.programs(static_cast<int>(world_->program_of(world_->ranks[local_rank])));
  for (const wire::SpawnProgram& wanted : spawn.programs) {
    protocol::Program& program = *question.add_programs();
    program.mutable_command()->Add(wanted.command.begin(), wanted.command.end());
    program.set_ranks(wanted.ranks);
    program.set_directory(wanted.directory);
    *program.mutable_environment() = parent.environment();
    program.set_inherits_little(parent.inherits_little());
    *program.mutable_inherited() = parent.inherited();
    protocol::SpawnHints& hints = *question.add_hints();
    hints.set_hosts(wanted.hosts);
    hints.set_hostfile(wanted.hostfile);
    hints.set_hostfile_text(wanted.hostfile_text);
    hints.mutable_counts()->Add(wanted.counts.begin(), wanted.counts.end());
  }
  job_.send(std::move(message));
}

void WorldService::handle(std::size_t local_rank, const wire::Name& name) {
  states_[local_rank].asking = true;
  protocol::ToLead message;
  protocol::NameQuestion& question = *message.mutable_name();
  *question.mutable_rank() = id_of(local_rank);
  question.set_action(static_cast<std::uint32_t>(name.action));
  question.set_service(name.service);
  question.set_port(name.port);
  job_.send(std::move(message));
}

void WorldService::handle(std::size_t local_rank, const wire::Warning& warning) {
  protocol::ToLead message;
  *message.mutable_warning()->mutable_rank() = id_of(local_rank);
  message.mutable_warning()->set_text(warning.text);
  job_.send(std::move(message));
}

void WorldService::handle(std::size_t local_rank, const wire::Interruption& interruption) {
  protocol::ToLead message;
  *message.mutable_interruption()->mutable_rank() = id_of(local_rank);
  message.mutable_interruption()->set_text(wire::encode_fields(interruption));
  job_.send(std::move(message));
}

void WorldService::handle(std::size_t local_rank, const wire::Proposal& proposal) {
  protocol::ToLead message;
  *message.mutable_proposal()->mutable_rank() = id_of(local_rank);
  message.mutable_proposal()->set_text(wire::encode_fields(proposal));
  job_.send(std::move(message));
}

void WorldService::take_loss(const protocol::Loss& loss) {
  losses_.push_back(loss);
  for (const std::uint32_t rank : loss.ranks()) {
    const std::optional<std::size_t> local_rank =
        loss.world() == world_->number() ? world_->local_rank_of(rank) : std::nullopt;
    if (!local_rank) continue;
    states_[*local_rank].lost = true;
    for (const auto& [number, round] : rounds_) round.segment.announce_departure(*local_rank);
  }
  for (std::size_t local_rank = 0; local_rank < states_.size(); ++local_rank) mail_loss(local_rank, loss);
  report_if_survivors_finalize();
}

void WorldService::mail_loss(std::size_t local_rank, const protocol::Loss& loss) {
  const std::uint64_t world =
      loss.world() == world_->number() ? world_->plan.id() + round_of(local_rank) : loss.world_id();
  mail(local_rank, round_of(local_rank), wire::Loss{loss.number(), world, {loss.ranks().begin(), loss.ranks().end()}});
}

void WorldService::take_interruption(const std::string& fields) {
  const auto may_yet_join = [](const RankState& state) {
    return state.connection == nullptr && !state.closed && !state.lost;
  };
  if (std::ranges::any_of(states_, may_yet_join)) interruptions_.push_back(fields);
  for (std::size_t local_rank = 0; local_rank < states_.size(); ++local_rank)
    mail_frame(local_rank, round_of(local_rank), {wire::Kind::interruption, fields});
}

void WorldService::take_decision(const protocol::RankText& decision) {
  if (const std::optional<std::size_t> local_rank = world_->local_rank_of(decision.rank().rank()))
    mail_frame(*local_rank, decision.rank().round(), {wire::Kind::decision, decision.text()});
}

void WorldService::take_endpoint(const protocol::RankText& endpoint) {
  const auto round = rounds_.find(endpoint.rank().round());
  if (round == rounds_.end()) return;
  EndpointSlot& slot = round->second.endpoints[endpoint.rank().rank()];
  slot.content = endpoint.text();
  for (const std::size_t local_rank : std::exchange(slot.waiting_local_ranks, {})) {
    mail(local_rank, round->first, wire::Endpoint{.rank = endpoint.rank().rank(), .content = endpoint.text()});
  }
}

void WorldService::release(std::uint32_t round_number) {
  for (std::size_t local_rank = 0; local_rank < states_.size(); ++local_rank) {
    const RankState& state = states_[local_rank];
    if (state.connection == nullptr || !state.in_mpi || !state.finalizing || round_of(local_rank) != round_number)
      continue;
    mail(local_rank, round_number, wire::Released{});
    states_[local_rank].in_mpi = false;
    mpi_ranks_.leave(key_of(id_of(local_rank)));
  }
}

void WorldService::answer(const protocol::RankAnswer& answer) {
  const std::optional<std::size_t> local_rank = world_->local_rank_of(answer.rank().rank());
  if (local_rank && std::exchange(states_[*local_rank].asking, false)) {
    mail(*local_rank, answer.rank().round(), wire::Answer{answer.ok(), answer.text(), answer.world_id()});
  }
}

void WorldService::close_rank(protocol::RankEnded& ended, bool job_goes_on) {
  const std::optional<std::size_t> local_rank = world_->local_rank_of(ended.rank().rank());
  if (!local_rank) return;
  RankState& state = states_[*local_rank];
  state.closed = true;
  state.is_being_killed = job_goes_on && state.in_mpi && state.connection != nullptr && is_alive(state.mpi_pid);
  if (state.is_being_killed) ::kill(state.mpi_pid, SIGKILL);
  ended.set_program_lives(state.is_being_killed);
  mpi_ranks_.end(ended);
  ended.set_in_mpi(state.in_mpi);
  ended.mutable_rank()->set_round(state.rounds_begun - (state.in_mpi ? 1 : 0));
}

void WorldService::wind_down(Awaited awaited) {
  std::set<std::uint32_t> finalizing_rounds;
  bool all_finalizing = true;
  for (std::size_t local_rank = 0; local_rank < states_.size(); ++local_rank) {
    RankState& state = states_[local_rank];
    all_finalizing &= state.is_gone() || (state.connection != nullptr && state.finalizing);
    if (state.connection == nullptr) continue;
    if (state.failed) state.connection->hang_up();  // it has survived the signal, and only waits to be ended
    if (state.finalizing && state.in_mpi) finalizing_rounds.insert(round_of(local_rank));
    if (awaited == Awaited::living_here && std::exchange(state.asking, false))
      mail(local_rank, round_of(local_rank), wire::Answer{.text = "the job is being stopped"});
  }
  for (const std::uint32_t round_number : finalizing_rounds) {
    if (all_finalizing) report_finalizing(round_number);
    const bool others_matter = awaited == Awaited::living && spans_nodes();
    if (awaited == Awaited::nobody || (all_finalizing && !others_matter)) release(round_number);
  }
}

bool WorldService::is_mpi_done() const {
  return std::all_of(states_.begin(), states_.end(), std::mem_fn(&RankState::is_gone));
}

void WorldService::program_exited(std::size_t local_rank) {
  protocol::ToLead message;
  *message.mutable_program_exited() = id_of(local_rank);
  depart(local_rank);
  const RankState& state = states_[local_rank];
  if (state.in_mpi && (!state.closed || state.is_being_killed)) job_.send(std::move(message));
}

void WorldService::depart(std::size_t local_rank) {
  mpi_ranks_.leave(key_of(id_of(local_rank)));
  recordings_.note_exit(key_of(id_of(local_rank)));
  std::exchange(states_[local_rank].connection, nullptr)->handlers = {};
  rounds_.at(round_of(local_rank)).segment.announce_departure(local_rank);
  if (++rounds_.at(round_of(local_rank)).departed == states_.size()) rounds_.erase(round_of(local_rank));
}

template <class Message>
void WorldService::mail(std::size_t local_rank, std::uint32_t round_number, Message message) {
  mail_frame(local_rank, round_number, {Message::kind, wire::encode_fields(std::move(message))});
}

void WorldService::mail_frame(std::size_t local_rank, std::uint32_t round_number, const wire::Frame& frame) {
  RankConnection* connection = states_[local_rank].connection;
  if (connection == nullptr || round_of(local_rank) != round_number) return;
  const Segment& segment = rounds_.at(round_number).segment;
  connection->send_frame(frame);
  segment.announce_mail(local_rank);
  // Bytes that did not fit into the socket are written later, so the rank may have to be woken again.
  if (connection->backed_up())
    connection->handlers.on_drained = [&segment, local_rank] { segment.announce_mail(local_rank); };
}

void WorldService::log_call(std::size_t local_rank, const char* call) const {
  if (job_.log.enabled())
    job_.log.write("{} is in {}", describe_key({world_->number(), world_->ranks[local_rank]}), call);
}

protocol::RankId WorldService::id_of(std::size_t local_rank) const {
  return make_rank_id(world_->number(), world_->ranks[local_rank], round_of(local_rank));
}

}  // namespace mpid
