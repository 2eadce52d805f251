#include "mpictl/submit/own_supervisor.hpp"

#include <unistd.h>

#include "mpictl/command.hpp"
#include "mpid/base/text.hpp"
#include "mpid/launch/dead_jobs.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {
namespace {

// The session directory if no folder is writable; most jobs run without one. This path can never be created.
constexpr const char* no_session_directory = "/dev/null/no-writable-folder";

}  // namespace

OwnSupervisor::OwnSupervisor(Loop& loop, Orders orders, Handlers handlers)
    : loop_(loop),
      orders_(std::move(orders)),
      handlers_(std::move(handlers)),
      containment_(Containment::without_systemd(loop)),
      process_(loop, *containment_) {
  process_.start({.job = orders_.assignment.job(),
                  .user = ::geteuid(),
                  .memory_bytes = orders_.memory_bytes,
                  .max_tasks = orders_.max_tasks},
                 std::nullopt,
                 {.on_started = std::bind_front(&OwnSupervisor::started, this),
                  .on_exited = std::bind_front(&OwnSupervisor::sweep, this)});
}

// This runs while the supervisor is still loading, so it adds nothing to the start time.
void OwnSupervisor::started(Result<SupervisorProcess::Started> started) {
  std::vector<Fd> descriptors = std::move(orders_.descriptors);
  if (!started) return handlers_.on_done(started.error().context("node {}", orders_.assignment.node()));
  enclosure_ = started->enclosure;
  session_ = DaemonlessSession::create(orders_.assignment.job());
  protocol::ToSupervisor message;
  protocol::Assignment& assignment = *message.mutable_assignment() = orders_.assignment;
  assignment.set_session_directory(session_ ? session_->session().directory : no_session_directory);
  assignment.set_daemonless_session(session_.has_value());
  assignment.set_cgroup(enclosure_.cgroup);
  control_ = UnixConnection::adopt(loop_, std::move(started->control));
  const auto receive = [this](const std::string& frame) {
    if (protocol::FromSupervisor received; received.ParseFromString(frame)) handlers_.on_message(received);
  };
  control_->start({.on_frame = receive, .on_closed = [this](const Error& /*why*/) { control_.reset(); }},
                  protocol::max_job_frame_bytes);
  send(message, std::move(descriptors));
  sweep_dead_jobs();
}

void OwnSupervisor::send(const protocol::ToSupervisor& order, std::vector<Fd> descriptors) {
  if (control_) control_->send_with(order.SerializeAsString(), std::move(descriptors));
}

void OwnSupervisor::sweep_dead_jobs() {
  DeadJobs dead{.cgroups = abandoned_cgroups_beside(enclosure_.cgroup)};
  if (session_) dead.sessions = session_->abandoned_neighbours();
  if (dead.empty()) return;
  ++open_sweeps_;
  loop_.offload(lifetime_, [dead] { dead.sweep(); }, [this] { step_done(); });
}

void OwnSupervisor::sweep(const std::string& how) {
  how_it_ended_ = how;
  control_.reset();
  const auto give_up = [this] {
    print_message(
        fmt::format("a process of the job cannot be killed, and stays on node {}", orders_.assignment.node()));
    step_done();
  };
  process_.sweep(enclosure_, session_ ? session_->session() : Session{}, give_up, [this](const Result<void>& swept) {
    if (!swept) print_message(printable(swept.error().message()));
    step_done();
  });
}

void OwnSupervisor::step_done() {
  if (--open_sweeps_ == 0) handlers_.on_done(how_it_ended_);
}

}  // namespace mpid
