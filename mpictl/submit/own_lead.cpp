#include "mpictl/submit/own_lead.hpp"

#include <sys/socket.h>

#include <array>

#include "mpictl/submit/submitter.hpp"
#include "mpid/base/text.hpp"
#include "mpid/launch/daemonless_session.hpp"
#include "mpid/launch/dead_jobs.hpp"
#include "mpid/launch/supervisor_process.hpp"

namespace mpid {
namespace {

// The session directory if no folder is writable; most jobs run without one. This path can never be created.
constexpr const char* no_session_directory = "/dev/null/no-writable-folder";

class OwnLead {
 public:
  OwnLead(const JobRequest& request, LeadOrders orders) : request_(request), orders_(std::move(orders)) {}

  Result<protocol::JobResult> run() {
    Result<std::unique_ptr<Submitter>> submitter = Submitter::open(loop_);
    if (!submitter) return submitter.error();
    submitter_ = std::move(*submitter);
    if (const Result<void> begun = begin(); !begun) return begun.error();
    loop_.run();
    if (failure_) return failure_->context("node {}", node());
    return submitter_->result_or(fmt::format("the job's supervisor on node {} {}", node(), how_it_ended_));
  }

 private:
  const std::string& node() const { return orders_.assignment.node(); }

  Result<void> begin() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) < 0) return errno_error("socketpair");
    orders_.descriptors.emplace(orders_.descriptors.begin(), ends[1]);
    const Result<void> submitted = submitter_->submit(Fd{ends[0]}, request_.submission, [this] {
      if (submitter_->outcome().lead_silent) supervisor_.kill();
      step_done();
    });
    if (!submitted) return submitted.error();
    supervisor_.start({.job = orders_.assignment.job(),
                       .user = ::geteuid(),
                       .memory_bytes = request_.placement.memory_bytes(),
                       .max_tasks = orders_.max_tasks},
                      std::nullopt,
                      {.on_started = std::bind_front(&OwnLead::supervisor_started, this),
                       .on_exited = std::bind_front(&OwnLead::sweep, this)});
    return {};
  }

  // This runs while the supervisor is still loading, so it adds nothing to the start time.
  void supervisor_started(Result<SupervisorProcess::Started> started) {
    std::vector<Fd> descriptors = std::move(orders_.descriptors);
    if (!started) {
      failure_ = started.error();
      step_done();
      return;
    }
    enclosure_ = started->enclosure;
    session_ = DaemonlessSession::create(orders_.assignment.job());
    protocol::ToSupervisor message;
    protocol::Assignment& assignment = *message.mutable_assignment() = orders_.assignment;
    assignment.set_session_directory(session_ ? session_->session().directory : no_session_directory);
    assignment.set_daemonless_session(session_.has_value());
    assignment.set_cgroup(enclosure_.cgroup);
    control_ = UnixConnection::adopt(loop_, std::move(started->control));
    control_->send_with(message.SerializeAsString(), std::move(descriptors));
    sweep_dead_jobs();
  }

  void sweep_dead_jobs() {
    DeadJobs dead{.cgroups = abandoned_cgroups_beside(enclosure_.cgroup)};
    if (session_) dead.sessions = session_->abandoned_neighbours();
    if (dead.empty()) return;
    ++open_steps_;
    loop_.offload(lifetime_, [dead] { dead.sweep(); }, [this] { step_done(); });
  }

  void sweep(const std::string& how) {
    how_it_ended_ = how;
    control_.reset();
    const auto give_up = [this] {
      print_message(fmt::format("a process of the job cannot be killed, and stays on node {}", node()));
      loop_.stop();
    };
    supervisor_.sweep(enclosure_, session_ ? session_->session() : Session{}, give_up,
                      [this](const Result<void>& swept) {
                        if (!swept) print_message(printable(swept.error().message()));
                        step_done();
                      });
  }

  void step_done() {
    if (--open_steps_ == 0) loop_.stop();
  }

  const JobRequest& request_;
  LeadOrders orders_;
  Loop loop_;
  std::unique_ptr<Submitter> submitter_;
  std::unique_ptr<Containment> containment_ = Containment::without_systemd(loop_);
  SupervisorProcess supervisor_{loop_, *containment_};
  std::unique_ptr<UnixConnection> control_;
  Enclosure enclosure_;
  std::optional<DaemonlessSession> session_;
  int open_steps_ = 2;  // the exchange with the lead, and the sweep
  std::optional<Error> failure_;
  std::string how_it_ended_;
  Lifetime lifetime_;
};

}  // namespace

Result<protocol::JobResult> run_own_lead(const JobRequest& request, LeadOrders orders) {
  return OwnLead{request, std::move(orders)}.run();
}

}  // namespace mpid
