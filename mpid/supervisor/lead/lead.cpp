#include "mpid/supervisor/lead/lead.hpp"

#include <algorithm>
#include <csignal>

#include "mpid/base/quantity.hpp"
#include "mpid/base/rank_wire.hpp"
#include "mpid/base/wall_clock.hpp"
#include "mpid/protocol/array.hpp"
#include "mpid/protocol/job_settings.hpp"
#include "mpid/supervisor/common/wording.hpp"

namespace mpid {
namespace {

constexpr std::chrono::seconds wait_for_readers{1};
constexpr std::size_t max_recorded_losses = 100;

std::string parent_port_in(const protocol::Inheritance& inheritance) {
  const std::string prefix = std::string{wire::parent_port_variable} + '=';
  for (const std::string& entry : inheritance.environment()) {
    if (entry.starts_with(prefix)) return entry.substr(prefix.size());
  }
  return {};
}

Result<void> check_ranks(const protocol::Submission& submission, std::uint32_t placed) {
  std::uint64_t wanted = 0;
  for (const protocol::Program& program : submission.programs()) wanted += program.ranks();
  if (placed == 0 || (wanted != placed && (wanted != 0 || submission.programs_size() != 1))) {
    return make_error("the programs ask for {} ranks, but {} were placed", wanted, placed);
  }
  const protocol::StreamOptions& streams = submission.streams();
  if (streams.input() == protocol::StreamOptions::INPUT_ONE_RANK && streams.input_rank() >= placed) {
    return make_error("--stdin: there is no rank {} in a job of {}", streams.input_rank(), placed);
  }
  return {};
}

}  // namespace

Lead::Lead(Loop& loop, const protocol::Assignment& assignment, StarterLink& starter, const MakeOwnNode& make_own_node,
           Fd client)
    : loop_(loop),
      assignment_(assignment),
      starter_(starter),
      state_([this](Phase phase) { log_.write("phase {}", name_of(phase)); }),
      client_(client ? UnixConnection::adopt(loop, std::move(client)) : nullptr),
      followers_(loop, node_timeout_of(assignment), std::bind_front(&Lead::inspect, this)),
      nodes_(loop, assignment, make_own_node, log_,
             {.on_complete =
                  [this] {
                    launch_if_ready();
                    universe_.note_arrivals();
                  },
              .on_message = std::bind_front(&Lead::receive_from_node, this),
              .on_lost = std::bind_front(&Lead::lose_node, this),
              .on_all_gone = std::bind_front(&Lead::write_report, this),
              .on_follower = std::bind_front(&Lead::add_follower, this)}),
      coordinator_(nodes_, {.on_prepared = std::bind_front(&Lead::choose_mpi, this),
                            .on_started = std::bind_front(&Lead::announce_start, this),
                            .on_notice = std::bind_front(&Lead::tell_user, this),
                            .on_failure = {.on_fatal = std::bind_front(&Lead::fail, this),
                                           .on_late = std::bind_front(&JobState::fail_after_finalize, &state_),
                                           .run_after = std::bind_front(&Lead::run_after, this),
                                           .on_loss = std::bind_front(&Lead::report_loss, this)},
                            .on_all_ended = [this] { carry_out(state_.all_ranks_ended()); },
                            .on_spawn = std::bind_front(&Universe::place, &universe_)}),
      universe_(loop, assignment, starter, nodes_,
                {.count_ranks = std::bind_front(&Coordinator::ranks_on_nodes, &coordinator_),
                 .on_joined = std::bind_front(&Lead::brief, this),
                 .on_placed = std::bind_front(&Coordinator::start_spawned, &coordinator_)}),
      deadlock_detector_(loop, nodes_, std::bind_front(&Lead::report_deadlock, this)),
      output_(loop, assignment,
              {.on_pressure = std::bind_front(&NodeLinks::pause_output, &nodes_),
               .on_text = std::bind_front(&Followers::show, &followers_),
               .on_failed = [this](const Error& why) { carry_out(state_.output_failed(why, assignment_.node())); },
               .on_idle = std::bind_front(&Lead::finish_if_flushed, this)}),
      timeout_(loop) {
  if (client_) {
    client_->start({.on_frame = std::bind_front(&Lead::receive_from_client, this),
                    .on_closed = [this](const Error&) { lose_client(); }},
                   protocol::max_job_frame_bytes);
  } else {
    run_after({}, [this] { take_detached_submission(); });
    if (missing_readers_ > 0) run_after(wait_for_readers, [this] { note_readers(missing_readers_); });
  }
  listen_for_members();
}

void Lead::listen_for_members() {
  if (nodes_.complete()) return;
  loss_explainer_.watch_for_stalls();
  if (!assignment_.held()) nodes_.expect_members();
  if (const Result<std::uint16_t> port = nodes_.listen()) {
    starter_.report_listening(*port);
  } else {
    fail(make_refusal(port.error().context("node {}", assignment_.node())));
  }
}

void Lead::add_follower(std::unique_ptr<Connection> connection, bool with_output) {
  followers_.add(std::move(connection), with_output);
  if (with_output && missing_readers_ > 0) note_readers(1);
}

void Lead::note_readers(std::uint32_t count) {
  missing_readers_ -= count;
  launch_if_ready();
}

void Lead::receive_order(const protocol::ToSupervisor& order, Fd client) {
  if (order.has_signal()) {
    signal_ranks(static_cast<int>(order.signal()));
  } else if (order.has_follow() && client) {
    add_follower(UnixConnection::adopt(loop_, std::move(client)), order.follow().with_output());
  } else if (order.has_release() && !state_.is_ending()) {
    if (order.release().has_placement()) nodes_.read_placement();
    listen_for_members();
    launch_if_ready();
  } else if (order.has_notice()) {
    pass_notice(order.notice());
  } else if (order.has_offers()) {
    universe_.take_offers(order.offers());
  } else if (order.has_absent()) {
    nodes_.give_up(order.absent().node(), Error{order.absent().reason()});
  } else if (order.has_listen()) {
    const Result<std::uint16_t> port = nodes_.listen();
    starter_.report_listening(port ? *port : 0);
  }
}

void Lead::receive_from_client(const std::string& frame) {
  protocol::FromClient message;
  if (!message.ParseFromString(frame)) {
    fail(make_refusal("mpictl sent a damaged message"));
  } else if (message.submission().detach()) {
    fail(make_refusal("--detach needs an mpictl of the same version as mpid"));
  } else if (message.has_submission() && !submission_) {
    const Result<void> taken = take_submission(std::move(*message.mutable_submission()), client_->take_descriptors());
    taken ? launch_if_ready() : fail(make_refusal(taken.error()));
  } else if (message.has_interrupt()) {
    client_->send({});  // tells mpictl that the lead is responsive
    log_.write("mpictl has got {}", signal_name(static_cast<int>(message.interrupt())));
    carry_out(state_.interrupt(static_cast<int>(message.interrupt()), coordinator_.describe_running()));
  } else if (message.has_signal()) {
    signal_ranks(static_cast<int>(message.signal()));
  } else if (message.has_suspend()) {
    suspend(message.suspend());
  } else if (message.has_debugger_attached()) {
    release_for_debugger();
  }
}

void Lead::take_detached_submission() {
  protocol::Submission submission;
  const bool readable = submission.ParseFromString(assignment_.submission()) && submission.detach();
  const Result<void> taken = readable ? take_submission(std::move(submission), {}) : Error{"the submission is damaged"};
  taken ? launch_if_ready() : fail(make_refusal(taken.error()));
}

Result<void> Lead::take_submission(protocol::Submission submission, std::vector<Fd> streams) {
  if (submission.version() != protocol::version) return Error{"mpictl and mpid are of incompatible versions"};
  const auto ranks = static_cast<std::uint32_t>(assignment_.node_of_rank_size());
  if (const Result<void> checked = check_ranks(submission, ranks); !checked) return checked.error();

  *plan_.mutable_settings() = assignment_.settings();
  plan_.mutable_settings()->MergeFrom(submission.settings());
  const Result<JobSettings> settings = read_job_settings(plan_.settings());
  if (!settings) return settings.error();
  mpi_setting_ = settings->mpi;
  on_deadlock_ = settings->on_deadlock;
  on_failure_ = settings->on_failure;
  deadlock_detector_.buffering = {settings->eager_limit_bytes, submission.watch().check()};
  if (const Result<void> prepared = report_.prepare(submission, assignment_.job(), ranks); !prepared)
    return prepared.error().context("node {}", assignment_.node());
  if (submission.has_watch()) *plan_.mutable_watch() = submission.watch();
  plan_.mutable_inheritance()->Swap(submission.mutable_inheritance());
  *plan_.mutable_streams() = submission.streams();
  plan_.set_awaits_debugger(submission.awaits_debugger());
  plan_.set_report_bindings(submission.report_bindings());

  if (!submission.detach()) {
    if (streams.size() < 3) return Error{"the standard streams of mpictl did not reach the job's supervisor"};
    take_streams(std::move(streams[0]), std::move(streams[1]), std::move(streams[2]));
  }
  if (const protocol::StreamOptions& options = plan_.streams(); options.label())
    output_.label_lines(options.label_pattern().empty() ? "[%r] " : options.label_pattern());
  submission_ = std::move(submission);
  state_.submitted(within_ceilings(*settings, assignment_).grace);
  if (settings->log_level == JobLogLevel::debug) enable_log();
  return {};
}

void Lead::take_streams(Fd input, Fd output, Fd error) {
  const protocol::StreamOptions& options = plan_.streams();
  if (options.output_pattern().empty())
    output_.use_descriptors(std::move(output), options.merged() ? Fd{} : std::move(error));
  if (options.input() != protocol::StreamOptions::INPUT_NONE) unhanded_input_ = std::move(input);
}

void Lead::hand_input_to_own_rank() {
  const protocol::StreamOptions& options = plan_.streams();
  const bool one_reader = options.input() == protocol::StreamOptions::INPUT_ONE_RANK;
  if (one_reader && assignment_.node_of_rank(static_cast<int>(options.input_rank())) == nodes_.own())
    nodes_.hand_input(std::move(unhanded_input_));
}

Result<void> Lead::start_clock() {
  using std::chrono::milliseconds;
  const milliseconds timeout{assignment_.timeout_ms() != 0 ? assignment_.timeout_ms() : submission_->timeout_ms()};
  const milliseconds warning{submission_->warning_ms()};
  if (submission_->warning_signal() != 0) {
    if (timeout.count() == 0) return Error{"--signal needs a --timeout, since the job's nodes have no max_timeout"};
    if (warning >= timeout) return make_error("--signal: the job's timeout is only {}", format_duration(timeout));
    run_after(timeout - warning, [this] {
      if (!state_.is_ending()) signal_ranks(static_cast<int>(submission_->warning_signal()));
    });
  }
  if (timeout.count() == 0) return {};
  timeout_.start(timeout, [this, timeout] { time_out(timeout); });
  set_variable("MPID_DEADLINE", std::to_string((wall_clock_ms() + timeout.count()) / 1000));
  return {};
}

// The programs get it too, since under Slurm their ranks inherit nothing through us.
void Lead::set_variable(std::string_view name, std::string_view value) {
  const std::string prefix = fmt::format("{}=", name);
  auto& inherited = *plan_.mutable_inheritance()->mutable_environment();
  const auto is_older = [&](const std::string& entry) { return entry.starts_with(prefix); };
  inherited.erase(std::remove_if(inherited.begin(), inherited.end(), is_older), inherited.end());
  inherited.Add(fmt::format("{}{}", prefix, value));
  for (protocol::Program& program : *submission_->mutable_programs()) program.add_environment(*inherited.rbegin());
}

void Lead::launch_if_ready() {
  if (missing_readers_ > 0 || !state_.try_start(!assignment_.held(), nodes_.complete())) return;
  if (const Result<void> timed = start_clock(); !timed) return fail(make_refusal(timed.error()));
  if (const std::optional<std::uint32_t> index = task_index_in(assignment_.job())) {
    set_variable("MPID_ARRAY", array_in(assignment_.job()));
    set_variable("MPID_ARRAY_INDEX", std::to_string(*index));
  }
  hand_input_to_own_rank();
  plan_.set_universe_size(submission_->universe_size() != 0 ? submission_->universe_size()
                                                            : assignment_.universe_size());
  if (assignment_.nodes_size() > 1) *plan_.mutable_networks() = submission_->networks();
  protocol::ToNode message;
  *message.mutable_plan() = plan_;
  nodes_.broadcast(message);
  if (suspended_) suspend(true);
  coordinator_.prepare_first(submission_->programs(),
                             {assignment_.node_of_rank().begin(), assignment_.node_of_rank().end()},
                             parent_port_in(plan_.inheritance()));
}

void Lead::brief(std::uint32_t node) {
  protocol::ToNode message;
  *message.mutable_plan() = plan_;
  nodes_.send(node, std::move(message));
  if (suspended_) suspend(true);
}

void Lead::release_for_debugger() {
  plan_.set_awaits_debugger(false);
  protocol::ToNode message;
  message.set_debugger_attached(true);
  nodes_.broadcast(message);
}

void Lead::choose_mpi() {
  if (const Result<void> chosen = chooser_.choose(mpi_setting_); !chosen) return fail(make_refusal(chosen.error()));
  log_.write("the job runs on {} MPI: {}", chooser_.choice()->linked() ? "its own" : "mpid's",
             chooser_.choice()->reason());
  if (chooser_.choice()->linked() && plan_.has_watch()) {
    return fail(make_refusal("--check, --profile and --trace need mpid's library, and this job keeps its own MPI: " +
                             chooser_.choice()->reason()));
  }
  if (chooser_.choice()->linked()) pmi_.announce();
  if (on_failure_ == OnFailure::go_on && !chooser_.choice()->linked()) coordinator_.outlive_losses();
  open_output();
}

// The output files are opened last, so that a job which cannot start does not empty those of an earlier job.
void Lead::open_output() {
  const protocol::StreamOptions& options = plan_.streams();
  if (options.output_pattern().empty() && options.output_files().empty() && options.error_files().empty()) {
    coordinator_.start_first();
    return;
  }
  output_.open_files(options, [this](const Result<void>& opened) {
    for (const std::string& notice : std::exchange(early_notices_, {})) tell_user(notice);
    if (state_.is_ending()) return;
    opened ? coordinator_.start_first() : fail(make_refusal(opened.error().context("node {}", assignment_.node())));
  });
}

void Lead::announce_start() {
  state_.ranks_started();
  starter_.report_started(*chooser_.choice());
  tell_client_started();
  if (unhanded_input_) feed_input();
}

void Lead::tell_client_started() {
  protocol::ToClient message;
  message.set_started(assignment_.job());
  *message.mutable_processes() = processes_.take(assignment_);
  if (client_) client_->send(message.SerializeAsString());
}

void Lead::feed_input() {
  std::vector<std::uint32_t> nodes;
  if (plan_.streams().input() == protocol::StreamOptions::INPUT_ALL) {
    nodes.assign(assignment_.node_of_rank().begin(), assignment_.node_of_rank().end());
  } else {
    nodes.push_back(assignment_.node_of_rank(static_cast<int>(plan_.streams().input_rank())));
  }
  const auto send = [this](std::uint32_t node, const std::string& bytes) {
    protocol::ToNode message;
    message.set_input(bytes);
    nodes_.send(node, std::move(message));
  };
  input_.emplace(loop_, std::move(unhanded_input_), nodes,
                 JobInput::Handlers{.send = send, .on_failed = [this](const Error& why) { fail(make_refusal(why)); }});
}

void Lead::receive_from_node(std::uint32_t node, protocol::ToLead message) {
  if (message.has_output()) {
    if (message.output().is_error() || plan_.streams().merged()) chooser_.scan_errors(message.output().data());
    output_.write(std::move(*message.mutable_output()));
  } else if (message.has_input_taken() && input_) {
    input_->taken(node, message.input_taken());
  } else if (message.has_input_closed() && input_) {
    input_->closed(node);
  } else if (outlived_nodes_.contains(node) && !message.has_finished()) {
    return;
  } else if (message.has_cancel() && outlives(node)) {
    go_on_without(node, Error{message.cancel().reason()});
  } else if (message.has_cancel()) {
    const std::optional<Cause> stall = message.cancel().lost_lead() ? loss_explainer_.own_stall(node) : std::nullopt;
    cancel(stall.value_or(message.cancel()));
  } else if (message.has_finished()) {
    *usage_.Add() = message.finished();
  } else if (message.has_recording()) {
    report_.add(std::move(*message.mutable_recording()));
  } else if (message.has_clock()) {
    tell_time(node, message.clock());
  } else if (message.has_notice()) {
    tell_user(message.notice());
  } else if (message.has_log()) {
    log_.write("node {}: {}", nodes_.name(node), message.log());
  } else if (!deadlock_detector_.receive(node, message)) {
    if (message.has_started()) processes_.add(node, message.started());
    const Result<void> followed = follow_mpi(node, message);
    followed ? coordinator_.receive(node, message) : fail(make_refusal(followed.error()));
  }
}

// Handles the messages that affect the choice of the job's MPI, and those of PMI and PMIx.
Result<void> Lead::follow_mpi(std::uint32_t node, const protocol::ToLead& message) {
  if (message.has_prepared() && message.prepared().world() == 0) chooser_.add(message.prepared());
  if (message.has_fetch()) pmi_.take(node, message.fetch());
  if (message.has_mpi_done() && message.mpi_done() == 0) pmi_.note_mpi_done(node);
  if (message.has_fence()) return pmi_.take(node, message.fence());
  if (!message.has_joined()) return {};
  const protocol::RankId& rank = message.joined();
  return chooser_.check_joiner(rank, describe_rank(rank.world(), rank.rank(), nodes_.name(node)));
}

void Lead::tell_time(std::uint32_t node, std::int64_t asked_at_ns) {
  protocol::ToNode message;
  message.mutable_clock()->set_node_ns(asked_at_ns);
  message.mutable_clock()->set_lead_ns(monotonic_clock_ns());
  nodes_.send(node, std::move(message));
}

void Lead::pass_notice(const std::string& text) {
  protocol::ToClient message;
  message.set_notice(text);
  if (client_) client_->send(message.SerializeAsString());
}

// A detached job has no submitter, so the text goes into its output.
void Lead::tell_user(const std::string& text) {
  if (client_) return pass_notice(text);
  if (!output_.is_open()) return early_notices_.push_back(text);
  protocol::RankOutput line;
  line.set_is_error(true);
  line.set_data(fmt::format("mpictl: {}\n", text));
  output_.write(std::move(line));
}

// SIGSTOP, SIGTSTP and SIGCONT go to all of the job's processes. Other signals go to the ranks, not to their children.
void Lead::signal_ranks(int signal) {
  if (signal == SIGSTOP || signal == SIGTSTP || signal == SIGCONT) {
    suspend(signal != SIGCONT);
    return;
  }
  protocol::ToNode message;
  message.set_signal(static_cast<std::uint32_t>(signal));
  nodes_.broadcast(message);
}

void Lead::suspend(bool suspended) {
  suspended_ = suspended;
  protocol::ToNode message;
  message.set_suspend(suspended);
  nodes_.broadcast(message);
}

void Lead::inspect(const protocol::Inspect& request, Followers::Reply reply) {
  if (const std::optional<std::string_view> why = state_.why_no_inspection()) {
    protocol::Inspection nothing;
    nothing.add_gaps(std::string{*why});
    return reply(nothing);
  }
  deadlock_detector_.inspect(request,
                             [reply](const DeadlockDetector::Findings& findings) { reply(findings.inspection); });
}

void Lead::report_deadlock(const DeadlockDetector::Findings& findings) {
  on_deadlock_ == OnDeadlock::abort ? fail(make_refusal(findings.text)) : tell_user(findings.text);
}

void Lead::time_out(std::chrono::milliseconds timeout) {
  log_.write("the job's timeout has passed");
  carry_out(state_.time_out(timeout, coordinator_.describe_running()));
}

void Lead::cancel(const Cause& cause) {
  log_.write("cancelled: {}", cause.reason());
  carry_out(state_.cancel(cause.cancelled() ? cause : loss_explainer_.own_shortage().value_or(cause)));
}

void Lead::lose_client() {
  client_.reset();
  log_.write("mpictl has closed its connection");
  carry_out(state_.submitter_lost());
}

void Lead::lose_node(std::uint32_t node, const Error& why) {
  if (!nodes_.takes_part(node)) return universe_.note_loss(node, why);
  if (outlived_nodes_.contains(node)) return;
  if (outlives(node)) return go_on_without(node, why);
  carry_out(state_.node_lost(nodes_.name(node), nodes_.output_ended(node),
                             [&] { return loss_explainer_.explain(node, why, state_.phase()); }));
  if (input_) input_->closed(node);
  coordinator_.lose_node(node);
  pmi_.note_mpi_done(node);
}

bool Lead::outlives(std::uint32_t node) const {
  return coordinator_.outlives_losses() && state_.phase() == Phase::running && node != nodes_.own();
}

// A node that is cut off, or has given the job up, ends its own ranks.
void Lead::go_on_without(std::uint32_t node, const Error& why) {
  outlived_nodes_.insert(node);
  if (input_) input_->closed(node);
  universe_.note_loss(node, why);
  deadlock_detector_.forget_node(node);
  coordinator_.go_on_without(node, loss_explainer_.explain(node, why, state_.phase()));
}

void Lead::report_loss(const Cause& cause) {
  tell_user(cause.reason());
  if (++loss_count_ <= max_recorded_losses) return losses_.push_back(cause.reason());
  losses_.resize(max_recorded_losses);
  losses_.push_back(fmt::format("and {} more", loss_count_ - max_recorded_losses));
}

void Lead::carry_out(const JobState::Orders& orders) {
  if (orders.output_wait) output_.limit_wait(*orders.output_wait);
  if (orders.terminate) terminate(*orders.terminate);
  if (!orders.final_survey) return;
  deadlock_detector_.take_final_survey([this](const DeadlockDetector::Findings& findings) {
    carry_out(state_.final_survey_ended(findings.inspection.deadlock().empty() ? findings.text : "\n" + findings.text));
  });
}

void Lead::terminate(int signal) {
  if (signal == 0 || signal == SIGKILL) input_.reset();
  deadlock_detector_.stop();
  protocol::ToNode message;
  message.set_terminate(static_cast<std::uint32_t>(signal));
  nodes_.broadcast(message);
  universe_.stop();
  coordinator_.stop();
  pmi_.stop();
  output_.make_room();
  nodes_.stop_waiting();
}

void Lead::write_report() {
  const auto take_outcome = [this](const protocol::ReportOutcome& outcome) {
    for (const std::string& notice : outcome.notices()) tell_user(notice);
    if (!outcome.failure().empty())
      result().exit_status() == 0 ? state_.fail_after_finalize(make_refusal(outcome.failure()))
                                  : tell_user(outcome.failure());
    begin_flushing();
  };
  if (!state_.has_run() || !report_.write(loop_, result().reason(), take_outcome)) begin_flushing();
}

void Lead::begin_flushing() {
  state_.all_nodes_gone();
  finish_if_flushed();
}

// A slow reader of the output may delay the submitter, but must not hold the job's cores or its followers. So they get
// the result after node_timeout at the latest. Output files are always completed first, since a follower reads them
// next.
void Lead::finish_if_flushed() {
  if (!state_.awaits_output()) return;
  output_.flush();
  if (submission_ && submission_->detach() && output_.is_open() && !std::exchange(reason_written_, true))
    output_.write_epilogue(result().reason());
  if (!output_.idle()) {
    if (!output_.to_files()) last_reader_.start(node_timeout_of(assignment_), [this] { report_result(); });
    return;
  }
  report_result();
  state_.finish();
  followers_.conclude(result(), std::move(client_), [this] { loop_.stop(); });
}

protocol::JobResult Lead::result() const {
  protocol::JobResult result = state_.result({.advice = chooser_.advice(),
                                              .unread_output = output_.describe_unread(),
                                              .all_nodes_connected = nodes_.complete() && !assignment_.held()});
  if (chooser_.choice()) *result.mutable_mpi() = *chooser_.choice();
  *result.mutable_usage() = usage_;
  result.mutable_losses()->Add(losses_.begin(), losses_.end());
  result.set_reason_in_output(reason_written_);
  result.set_error_line_open(output_.error_line_open());
  return result;
}

void Lead::report_result() {
  if (!state_.try_report()) return;
  const protocol::JobResult outcome = result();
  starter_.report_result(outcome);
  followers_.announce(outcome);
}

// The log never enters the job's output. mpictl prints it on standard error, and so does `attach` for a detached job.
void Lead::enable_log() {
  log_.enable([this, start = std::chrono::steady_clock::now()](const std::string& text) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    const std::string line = fmt::format("debug {:.3f}: {}", elapsed.count(), text);
    pass_notice(line);
    if (submission_->detach() && state_.phase() < Phase::reported)
      followers_.show(true, fmt::format("mpictl: {}\n", line));
  });
  log_.write("phase {}: job {}, ranks {}, nodes {}, lead on node {}", name_of(state_.phase()), assignment_.job(),
             assignment_.node_of_rank_size(), assignment_.nodes_size(), assignment_.node());
}

void Lead::run_after(std::chrono::milliseconds delay, Callback callback) {
  const auto timer = delays_.emplace(delays_.end(), loop_);
  timer->start(delay, [this, timer, callback = std::move(callback)] {
    delays_.erase(timer);
    callback();
  });
}

}  // namespace mpid
