#include "mpid/daemon/jobs/job.hpp"

#include <utility>

#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/base/wall_clock.hpp"
#include "mpid/daemon/jobs/accounts.hpp"
#include "mpid/daemon/jobs/results.hpp"
#include "mpid/event/deadline.hpp"
#include "mpid/event/tcp.hpp"
#include "mpid/launch/job_id.hpp"
#include "mpid/launch/session.hpp"
#include "mpid/protocol/protocol.hpp"
#include "mpid/service/log.hpp"

namespace mpid {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr milliseconds supervisor_margin = 3s;  // for what it has to do once the ranks' grace is over
constexpr std::size_t max_control_frame_bytes = std::size_t{4} << 20;
constexpr std::size_t max_unread_bytes = 4096;  // of signals, for a supervisor that is stopped
constexpr std::size_t max_waiting_followers = 64;

Identity identity_of(const protocol::Account& account) {
  return {account.uid(), account.gid(), {account.groups().begin(), account.groups().end()}};
}

bool is_passing_shortage(const Error& error) {
  return error.error_number() == EMFILE || error.error_number() == ENFILE || error.error_number() == ENOMEM;
}

std::uint64_t uptime_ms() {
  return std::chrono::ceil<milliseconds>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

template <class Message>
void set_cpus(Message& message, const Lease& cores) {
  if (!cores) return;
  for (const CpuList& cpus : cores->grant.cpus_of_rank) {
    message.add_cpus_of_rank()->mutable_cpus()->Add(cpus.begin(), cpus.end());
  }
  message.set_crowded(cores->grant.crowded);
}

}  // namespace

// Daemons that share a machine may share a cgroup too, so outside systemd the name includes the node's.
std::string JobContext::enclosure_name(const std::string& job) const {
  return containment.plan(job).unit.empty() ? job + '.' + configuration.settings.node.name.substr(0, 128) : job;
}

std::string JobContext::session_top(const std::string& job) const {
  const NodeSettings& node = configuration.settings.node;
  return node.session_root + '/' + sealed(job, node.name + ' ' + node.state_dir);
}

struct Job::Prepared {
  RecordFiles::Handles handles;
  std::string session_directory;
  std::string data_address;
};

Job::Job(const JobContext& context, protocol::Record record, Lease cores)
    : context_(context),
      record_(std::move(record)),
      cores_(std::move(cores)),
      process_(context.loop, context.containment),
      timeout_(context.loop),
      enforcement_(context.loop) {
  if (is_lead() && record_.part().lead().port() != 0) port_ = record_.part().lead().port();
}

void Job::start(protocol::Assignment assignment, Fd client) {
  const Enclosure enclosure = context_.containment.plan(context_.enclosure_name(id()));
  record_.set_unit(enclosure.unit);
  record_.set_cgroup(enclosure.cgroup);
  if (record_.role() != protocol::Assignment::RELAY) record_.set_session_top(context_.session_top(id()));
  begin(std::move(assignment), std::move(client), &Job::spawn);
}

void Job::start_through_client(protocol::Assignment assignment, Fd client) {
  assignment.clear_confinement();
  begin(std::move(assignment), std::move(client), &Job::hand_to_client);
}

void Job::begin(protocol::Assignment assignment, Fd client, void (Job::*start_supervisor)()) {
  assignment_ = std::move(assignment);
  client_ = std::move(client);
  note_cores();
  const auto task = [files = context_.records.files(), record = record_, network = settings().data_network] {
    return prepare(files, record, network);
  };
  step_ = in_background(context_.loop, task, [this, start_supervisor](Result<Prepared> prepared) {
    if (!prepared) return fail_to_start(prepared.error());
    if (has_ended()) return sweep({});
    timeout_.cancel();
    handles_ = std::move(prepared->handles);
    assignment_.set_session_directory(prepared->session_directory);
    if (!prepared->data_address.empty()) assignment_.set_rank_address(prepared->data_address);
    (this->*start_supervisor)();
  });
  // The client is told if the disk hangs. The sweep must still wait for it.
  start_deadline(timeout_, settings().node_timeout, [this] {
    end(result_of(failure(fmt::format("node {}: state_dir or session_root has not responded for {}", settings().name,
                                      format_duration(settings().node_timeout)))));
  });
}

Result<Job::Prepared> Job::prepare(const RecordFiles& files, const protocol::Record& record,
                                   const std::string& data_network) {
  Result<RecordFiles::Handles> handles = files.create(record);
  if (!handles) return handles.error();
  Prepared prepared{std::move(*handles)};
  if (!record.session_top().empty()) {
    const Session session = session_in(record.session_top());
    if (const Result<void> made = create_session(session, identity_of(record.account())); !made) return made.error();
    prepared.session_directory = session.directory;
  }
  if (data_network.empty() || record.part().ranks() == 0) return prepared;
  const Result<std::string> address = address_in(data_network);
  if (!address) return address.error().context("data_network");
  prepared.data_address = *address;
  return prepared;
}

void Job::spawn() {
  const EnclosureRequest request{
      .job = context_.enclosure_name(id()),
      .description = fmt::format("mpid job {} of {}", id(), describe_user(info().uid(), info().user())),
      .user = record_.account().uid(),
      .memory_bytes = record_.part().ranks() > 0 ? info().memory_bytes() : 0,
      .max_tasks = settings().max_tasks};
  is_our_child_ = true;
  process_.start(request, identity_of(record_.account()),
                 {.on_started = [this](Result<SupervisorProcess::Started> started) { assign(std::move(started)); },
                  .on_exited =
                      [this](const std::string& how) {
                        const bool in_order = !is_lead() && how == SupervisorProcess::orderly_exit;
                        sweep(in_order ? "" : fmt::format("the job's supervisor on node {} {}", settings().name, how));
                      }});
}

void Job::assign(Result<SupervisorProcess::Started> started) {
  if (!started) return fail_to_start(started.error());
  if (!started->warning.empty()) log_job(LogLevel::warning, id(), "{}", started->warning);
  const bool as_planned = started->enclosure.unit == record_.unit() && started->enclosure.cgroup == record_.cgroup();
  record_.set_unit(started->enclosure.unit);
  record_.set_cgroup(started->enclosure.cgroup);
  if (!as_planned || record_.has_cancel()) context_.records.save(record_);

  protocol::ToSupervisor message;
  *message.mutable_assignment() = take_assignment();
  std::vector<Fd> descriptors;
  if (client_) descriptors.push_back(std::move(client_));
  descriptors.push_back(std::move(handles_.result_file));
  descriptors.push_back(std::move(handles_.recovery_socket));
  supervise(std::move(started->control));
  send(message, std::move(descriptors));
  follow_start(fmt::format("in a {}", started->enclosure.kind()));
}

// If the client dies before the lead runs, the recovery socket goes with it, and that closes our connection.
void Job::hand_to_client() {
  Result<Fd> control = context_.records.files().dial(id());
  if (!control) return fail_to_start(control.error());
  protocol::ToClient message;
  message.set_assignment(take_assignment().SerializeAsString());
  std::vector<Fd> descriptors;
  descriptors.push_back(std::move(handles_.result_file));
  descriptors.push_back(std::move(handles_.recovery_socket));
  const std::shared_ptr<UnixConnection> client = UnixConnection::adopt(context_.loop, std::move(client_));
  client->send_with(message.SerializeAsString(), std::move(descriptors));
  step_ = client;
  supervise(std::move(*control));
  follow_start("as a child of mpirun");
}

protocol::Assignment Job::take_assignment() {
  protocol::Assignment assignment = std::exchange(assignment_, {});
  assignment.set_version(protocol::version);
  assignment.set_role(record_.role());
  assignment.set_node(settings().name);
  assignment.set_node_timeout_ms(settings().node_timeout.count());
  assignment.set_max_grace_ms(context_.configuration.settings.longest_grace().count());
  assignment.set_cgroup(record_.cgroup());
  assignment.set_first_port(settings().port_range.first);
  assignment.set_last_port(settings().port_range.last);
  assignment.set_has_result_file(true);
  assignment.set_has_recovery_socket(true);
  assignment.set_held(record_.held());
  set_cpus(assignment, cores_);
  return assignment;
}

void Job::follow_start(std::string_view where) {
  if (record_.role() != protocol::Assignment::RELAY) {
    log_job(LogLevel::info, id(), "{} starts {} of {} ranks here, from {}, {}: {}",
            describe_user(info().uid(), info().user()), record_.part().ranks(), info().ranks(), info().submit_node(),
            where, info().command());
  }
  if (!info().waits_for().empty()) announce_wait();
  if (!is_lead()) note_start();
  catch_up();
}

void Job::fail_to_start(const Error& why) {
  sweep(fmt::format("node {} cannot start the job: {}", settings().name, printable(why.message())));
}

void Job::adopt(Fd control) {
  is_adopted_ = true;
  supervise(std::move(control));
  if (is_lead() && !record_.held()) send_release();  // the first may have been lost with the connection
  catch_up();
}

void Job::close_without_supervisor(const std::string& reason) { sweep(reason); }

// The exit of our own child is seen on its pidfd. For an adopted supervisor, the closing of the connection is the only
// sign.
void Job::supervise(Fd control) {
  phase_ = Phase::supervised;
  control_ = UnixConnection::adopt(context_.loop, std::move(control));
  const auto on_closed = [this](const Error& /*why*/) {
    control_.reset();
    if (is_our_child_) return enforce_after(grace());
    sweep(is_lead() ? fmt::format("the job's supervisor on node {} ended without a result", settings().name) : "");
  };
  control_->start({.on_frame = [this](const std::string& frame) { receive(frame); },
                   .on_closed = on_closed,
                   .on_drained = [this] { pass_on_followers(); }},
                  max_control_frame_bytes);
}

// Passes on the requests that came while there was no supervisor.
void Job::catch_up() {
  if (record_.has_cancel()) cancel(protocol::Cancel{record_.cancel()});
  pass_on_followers();
  watch_timeout();
  changed();
}

void Job::send(const protocol::ToSupervisor& message, std::vector<Fd> descriptors) {
  if (control_) control_->send_with(message.SerializeAsString(), std::move(descriptors));
}

void Job::receive(const std::string& frame) {
  protocol::FromSupervisor message;
  if (!message.ParseFromString(frame)) return;
  if (message.has_listening() && port_.value_or(0) == 0) {
    port_ = message.listening() & 0xffff;
    record_.mutable_part()->mutable_lead()->set_port(*port_);
    changed();
  }
  if (!is_lead()) return;
  if (message.has_started() && info().state() == protocol::JobInfo::WAITING) {
    if (message.has_mpi()) *mutable_info().mutable_mpi() = vetted(message.mpi());
    mark_running();
  }
  if (message.has_result()) end(vetted(message.result(), info()));
}

void Job::mark_running() {
  mutable_info().set_state(protocol::JobInfo::RUNNING);
  note_start();
  context_.records.save(record_);
  if (!is_adopted_) context_.on_started(*this);
  watch_timeout();
  changed();
}

void Job::note_start() {
  mutable_info().set_started_ms(wall_clock_ms());
  record_.set_started_uptime_ms(uptime_ms());
}

// Enforces the timeout in case the lead does not. A member counts from its own start, but the lead counts from the
// start of the last member, which may be up to node_timeout later.
void Job::watch_timeout() {
  if (info().timeout_ms() == 0 || record_.held()) return;
  const milliseconds limit{info().timeout_ms()};
  const milliseconds elapsed{record_.started_uptime_ms() == 0 ? 0 : uptime_ms() - record_.started_uptime_ms()};
  const milliseconds head_start = is_lead() ? 0ms : settings().node_timeout;
  timeout_.start(limit - elapsed + head_start + supervisor_margin, [this, limit] {
    protocol::Cancel overdue = failure(fmt::format("the job ran past its timeout of {}", format_duration(limit)));
    overdue.set_exit_status(protocol::exit_status::timed_out);
    cancel(overdue);
  });
}

void Job::cancel(const protocol::Cancel& cancel) {
  if (phase_ > Phase::supervised) return;
  if (!record_.has_cancel()) {
    *record_.mutable_cancel() = cancel;
    if (is_lead()) log_job(LogLevel::info, id(), "ending it: {}", cancel.reason());
    if (phase_ == Phase::supervised) context_.records.save(record_);
    changed();
  }
  if (phase_ == Phase::starting) return;
  if (!enforcement_.running() || cancel.at_once()) {
    protocol::ToSupervisor message;
    *message.mutable_cancel() = cancel;
    send(message);
  }
  enforce_after(cancel.at_once() ? 0ms : grace());
}

void Job::cancel_with_node_grace(const protocol::Cancel& cancel) {
  const bool is_news = !record_.hurried() && record_.has_cancel();
  record_.set_hurried(true);
  if (is_news && phase_ == Phase::supervised) context_.records.save(record_);
  this->cancel(cancel);
}

milliseconds Job::grace() const {
  const Settings& node = context_.configuration.settings;
  const milliseconds ceiling = record_.hurried() ? node.job.grace : node.longest_grace();
  return milliseconds{std::min<std::uint64_t>(record_.part().grace_ms(), ceiling.count())};
}

// A later call can only make the deadline earlier. A supervisor that assumes a longer grace is told when this one is
// over.
void Job::enforce_after(milliseconds delay) {
  const auto end_of_grace = std::chrono::steady_clock::now() + delay;
  if (enforcement_.running() && end_of_grace >= end_of_grace_) return;
  end_of_grace_ = end_of_grace;
  start_deadline(enforcement_, delay, [this] {
    if (static_cast<std::uint64_t>(grace().count()) < record_.part().grace_ms()) {
      protocol::ToSupervisor message;
      *message.mutable_cancel() = record_.cancel();
      message.mutable_cancel()->set_at_once(true);
      send(message);
    }
    start_deadline(enforcement_, supervisor_margin, [this] { kill_supervisor(); });
  });
}

void Job::kill_supervisor() {
  log_job(LogLevel::warning, id(), "its supervisor has not ended it, and is killed");
  if (is_our_child_) return process_.kill();
  if (record_.cgroup().empty()) {
    if (const Result<Fd> socket = context_.records.files().dial(id())) kill_supervisor_behind(*socket, info().uid());
  }
  sweep({});
}

void Job::signal(std::uint32_t number) {
  protocol::ToSupervisor message;
  message.set_signal(number);
  if (control_ && control_->queued_bytes() < max_unread_bytes) send(message);
}

void Job::follow(Fd client, bool with_output) {
  if (has_ended()) return tell_result(std::move(client), info().result());
  if (followers_.size() < max_waiting_followers) followers_.push_back({std::move(client), with_output});
  pass_on_followers();
}

// One at a time, so that a stopped supervisor cannot make us hold descriptors without limit.
void Job::pass_on_followers() {
  for (; !followers_.empty() && control_ && control_->queued_bytes() == 0; followers_.pop_back()) {
    protocol::ToSupervisor message;
    message.mutable_follow()->set_with_output(followers_.back().with_output);
    std::vector<Fd> descriptors;
    descriptors.push_back(std::move(followers_.back().client));
    send(message, std::move(descriptors));
  }
}

void Job::ask_for_port() {
  protocol::ToSupervisor message;
  message.set_listen(true);
  if (control_ && control_->queued_bytes() < max_unread_bytes) send(message);
}

void Job::wait_for(const std::string& what) {
  const bool is_first = info().waits_for().empty();
  mutable_info().set_waits_for(what);
  if (is_first) announce_wait();
}

void Job::announce_wait() {
  protocol::ToSupervisor message;
  message.set_notice(fmt::format("job {} waits for {}", id(), info().waits_for()));
  send(message);
}

void Job::release(Lease cores) {
  cores_ = std::move(cores);
  note_cores();
  record_.set_held(false);
  mutable_info().clear_waits_for();
  send_release();
  context_.records.save(record_);
  created_ = std::chrono::steady_clock::now();  // the time of a launch leaves out the wait
  watch_timeout();
}

void Job::send_release() {
  protocol::ToSupervisor message;
  set_cpus(*message.mutable_release(), cores_);
  send(message);
}

void Job::note_cores() {
  if (!cores_) return;
  const CoreShare& share = cores_->grant.share;
  record_.set_cores_borrowed(cores_->is_borrowed);
  record_.mutable_cores()->Add(share.cores.begin(), share.cores.end());
  record_.set_cores_dedicated(share.dedicated);
}

// `reason` is the job's if neither the supervisor nor a cancel gave one.
void Job::sweep(const std::string& reason) {
  phase_ = Phase::sweeping;
  control_.reset();
  handles_ = {};
  timeout_.cancel();
  enforcement_.cancel();
  const auto sweep_and_end = [this, reason](const std::optional<protocol::JobResult>& left) {
    const protocol::JobResult result = left                   ? vetted(*left, info())
                                       : record_.has_cancel() ? result_of(record_.cancel())
                                                              : result_of(failure(reason));
    const auto on_stuck = [this, result] {
      phase_ = Phase::stuck;
      end(result);
      context_.on_stuck(*this);
    };
    process_.sweep({record_.unit(), record_.cgroup()}, session_in(record_.session_top()), on_stuck,
                   [this, result](const Result<void>& swept) {
                     if (!swept && is_passing_shortage(swept.error())) {
                       end(result);
                       return enforcement_.start(1s, [this] { sweep({}); });
                     }
                     if (!swept) log_job(LogLevel::error, id(), "{}", swept.error().message());
                     phase_ = Phase::gone;
                     end(result);
                     changed();
                     context_.on_gone(*this);
                   });
  };
  if (has_ended()) return sweep_and_end(std::nullopt);
  const auto read_result = [files = context_.records.files(), job = id()] { return files.read_result(job); };
  step_ = in_background(context_.loop, read_result, sweep_and_end);
}

void Job::end(const protocol::JobResult& result) {
  if (has_ended()) return;
  set_ended(mutable_info(), result);
  cores_.reset();
  if (client_) tell_result(std::move(client_), result);
  for (Follower& follower : std::exchange(followers_, {})) tell_result(std::move(follower.client), result);
  context_.on_ended(*this);
  changed();
}

void Job::changed() { observers_.notify(context_.loop); }

}  // namespace mpid
