// A job from its record to its running supervisor, and a held lead to its release.
#include <algorithm>
#include <array>
#include <utility>

#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/daemon/jobs/accounts.hpp"
#include "mpid/daemon/jobs/job.hpp"
#include "mpid/daemon/jobs/placement.hpp"
#include "mpid/daemon/jobs/results.hpp"
#include "mpid/daemon/mesh/calls.hpp"
#include "mpid/daemon/program_run.hpp"
#include "mpid/event/deadline.hpp"
#include "mpid/event/tcp.hpp"
#include "mpid/launch/session.hpp"
#include "mpid/protocol/protocol.hpp"
#include "mpid/service/log.hpp"

namespace mpid {
namespace {

// As opposed to a user's quota, or a shortage of the daemon's.
bool is_disk_fault(const Error& error) {
  constexpr std::array faults{ENOSPC, EROFS, EIO, ENOENT, ENOTDIR, EACCES, ESTALE, ENOTCONN};
  return std::ranges::count(faults, error.error_number()) > 0;
}

template <class Message>
void set_hardware(Message& message, const Lease& cores, const CoreQueue& queue, std::uint32_t gpus_per_rank) {
  if (!cores) {
    if (gpus_per_rank > 0) *message.mutable_gpus() = queue.shared_gpus(gpus_per_rank);
    return;
  }
  if (cores->gpus) *message.mutable_gpus() = *cores->gpus;
  for (const CpuList& cpus : cores->grant.cpus_of_rank) {
    message.add_cpus_of_rank()->mutable_cpus()->Add(cpus.begin(), cpus.end());
  }
  message.set_crowded(cores->grant.crowded);
}

}  // namespace

struct Job::Prepared {
  RecordFiles::Handles handles;
  std::string session_directory;
  std::string data_address;
};

void Job::start(protocol::Assignment assignment, Fd client) {
  const Enclosure enclosure = context_.containment.plan(context_.enclosure_name(id()));
  record_.set_unit(enclosure.unit);
  record_.set_cgroup(enclosure.cgroup);
  const bool can_do_without = context_.health.has_disk_fault() && !may_run_ranks();
  if (record_.role() != protocol::Assignment::RELAY && !can_do_without)
    record_.set_session_top(context_.session_top(id()));
  begin(std::move(assignment), std::move(client), &Job::spawn);
}

bool Job::may_run_ranks() const {
  const bool may_move_here =
      record_.held() && record_.movable() &&
      std::ranges::count(record_.submit().excluded(), settings().name, &protocol::Host::name) == 0;
  const bool may_spawn_here =
      std::ranges::count(record_.layout().offers(), settings().name, &protocol::Offer::name) > 0;
  return record_.part().ranks() > 0 || may_move_here || may_spawn_here;
}

void Job::start_through_client(protocol::Assignment assignment, Fd client) {
  assignment.clear_confinement();
  begin(std::move(assignment), std::move(client), &Job::hand_to_client);
}

void Job::begin(protocol::Assignment assignment, Fd client, void (Job::*start_supervisor)()) {
  assignment_ = std::move(assignment);
  client_ = std::move(client);
  note_cores();
  const auto task = [files = context_.records.files(), record = record_,
                     network = may_run_ranks() ? settings().data_network : ""] {
    return prepare(files, record, network);
  };
  step_ = in_background(context_.loop, task, [this, start_supervisor](Result<Prepared> prepared) {
    if (!prepared && is_disk_fault(prepared.error())) {
      context_.health.note_disk_fault(printable(prepared.error().message()));
      return fail_to_start(Error{prepared.error().message(), lost_race});
    }
    if (!prepared) return fail_to_start(prepared.error());
    if (has_ended()) return sweep({});
    timeout_.cancel();
    handles_ = std::move(prepared->handles);
    assignment_.set_session_directory(prepared->session_directory);
    if (!prepared->data_address.empty()) assignment_.set_rank_address(prepared->data_address);
    run_prolog(runs_ranks(), [this, start_supervisor](const Result<void>& outcome) {
      outcome ? (this->*start_supervisor)() : fail_to_start(outcome.error());
    });
  });
  // The client is told if the disk hangs. The sweep must still wait for it.
  start_deadline(timeout_, settings().node_timeout, [this] {
    const std::string fault =
        "state_dir or session_root has not responded for " + format_duration(settings().node_timeout);
    context_.health.note_disk_fault(fault);
    end(result_of(failure(Error{fault, lost_race}.context("node {}", settings().name))));
  });
}

// It must end before the lead gives up on this node.
void Job::run_prolog(bool for_ranks, OnOutcome done) {
  needs_epilog_ = for_ranks;
  const bool is_due = for_ranks && !(is_lead() && info().started_ms() != 0);
  run_hook("prolog", is_due ? settings().prolog : "", settings().node_timeout * 3 / 4, std::move(done));
}

void Job::run_hook(const char* setting, const std::string& program, std::chrono::milliseconds timeout, OnOutcome done) {
  if (program.empty()) return done({});
  const ProgramRun run{{program},
                       {"MPID_JOB=" + id(), "MPID_NODE=" + settings().name, "MPID_USER=" + info().user(),
                        fmt::format("MPID_UID={}", info().uid())},
                       timeout};
  hook_ = run_program(context_.loop, context_.containment, run, [this, setting, done](const Result<void>& outcome) {
    if (outcome) return done({});
    const Error fault = Error{outcome.error().message(), lost_race}.context("{}", setting);
    log_job(LogLevel::error, id(), "the node is drained: {}", fault.message());
    if (context_.drain.reason().empty()) context_.drain.order(settings().name, fault.message());
    done(fault);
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
  if (data_network.empty()) return prepared;
  const Result<std::string> address = address_in(data_network);
  if (!address) return make_error("data_network: {}", address.error().message());
  prepared.data_address = *address;
  return prepared;
}

void Job::spawn() {
  const EnclosureRequest request{
      .job = context_.enclosure_name(id()),
      .description = fmt::format("mpid job {} of {}", id(), describe_user(info().uid(), info().user())),
      .user = record_.account().uid(),
      .memory_bytes = may_run_ranks() ? info().memory_bytes() : 0,
      .max_tasks = settings().max_tasks};
  is_our_child_ = true;
  Identity identity = identity_of(record_.account());
  if (record_.role() != protocol::Assignment::RELAY && !info().user().empty() && uses_pam()) {
    identity.login = {record_.account().name(), may_run_ranks(),
                      std::chrono::ceil<std::chrono::seconds>(settings().node_timeout * 3 / 4)};
  }
  process_.start(request, identity,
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
  keep_to_cpus();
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
  set_hardware(assignment, cores_, context_.cores, info().gpus_per_rank());
  return assignment;
}

void Job::follow_start(std::string_view where) {
  if (record_.role() != protocol::Assignment::RELAY) {
    log_job(LogLevel::info, id(), "{} starts {} of {} ranks here, from {}, {}: {}",
            describe_user(info().uid(), info().user()), record_.part().ranks(), info().ranks(), info().submit_node(),
            where, info().command());
  }
  has_cpus_of_rank_ = cores_ != nullptr;
  if (!info().waits_for().empty()) announce_wait();
  if (!is_lead()) note_start();
  catch_up();
}

void Job::fail_to_start(const Error& why) {
  has_lost_race_ = why.error_number() == lost_race;
  sweep(fmt::format("node {} cannot start the job: {}", settings().name, printable(why.message())));
}

void Job::wait_for(const std::string& what) {
  if (info().waits_for() == what) return;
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
  mutable_info().clear_waits_for();
  created_ = std::chrono::steady_clock::now();  // the time of a launch leaves out the wait
  const auto go_on = [this](const Result<void>& prepared) {
    if (!prepared) return cancel(failure(prepared.error().context("node {} cannot start the job", settings().name)));
    if (phase_ != Phase::supervised) return;
    record_.set_held(false);
    keep_to_cpus();
    has_cpus_of_rank_ = true;
    send_release();
    context_.records.save(record_);
    watch_timeout();
    changed();
  };
  run_prolog(record_.part().ranks() > 0, go_on);
}

void Job::send_release() {
  protocol::ToSupervisor message;
  set_hardware(*message.mutable_release(), cores_, context_.cores, info().gpus_per_rank());
  if (record_.has_submit()) *message.mutable_release()->mutable_placement() = placement_of(record_);
  send(message);
}

void Job::note_cores() {
  if (!cores_) return;
  const CoreShare& share = cores_->grant.share;
  record_.set_cores_borrowed(cores_->is_borrowed);
  record_.mutable_cores()->Add(share.cores.begin(), share.cores.end());
  record_.set_cores_dedicated(share.dedicated);
  if (cores_->gpus_per_rank > 0 && cores_->gpus) *record_.mutable_gpus() = *cores_->gpus;
}

}  // namespace mpid
