#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <exception>
#include <optional>

#include "mpid/containment/job_cgroup.hpp"
#include "mpid/event/blocking_io.hpp"
#include "mpid/event/signals.hpp"
#include "mpid/launch/confinement.hpp"
#include "mpid/launch/daemonless_session.hpp"
#include "mpid/supervisor/common/starter_link.hpp"
#include "mpid/supervisor/common/wording.hpp"
#include "mpid/supervisor/lead/lead.hpp"
#include "mpid/supervisor/node/member.hpp"
#include "mpid/supervisor/node/node.hpp"
#include "mpid/supervisor/relay/relay.hpp"

namespace mpid {
namespace {

constexpr std::chrono::milliseconds time_to_clean_up{2000};

// A signal that an admin sends to the whole scope, or a rank to its parent, must not end the supervisor before it has
// reported.
void block_signals() {
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, nullptr);
}

// The submitter's soft limits apply to the ranks, not to the supervisor.
void raise_soft_limits() {
  for (const auto resource : {RLIMIT_NOFILE, RLIMIT_FSIZE, RLIMIT_CPU, RLIMIT_MEMLOCK}) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(resource, &limit);
  }
}

Cause stopped_from_outside(const protocol::Assignment& assignment, int signal) {
  const std::string& cgroup = assignment.cgroup();
  std::string how = cgroup.ends_with(".scope") ? ", as from systemctl stop or kill" : "";
  if (assignment.has_slurm() && signal == SIGTERM) how = ", as from scancel or at Slurm's time limit";
  return make_cancellation(
      protocol::exit_status::of_signal(signal),
      fmt::format("the job's supervisor on node {} got {}{}", assignment.node(), signal_name(signal), how));
}

class Supervisor {
 public:
  int run() {
    loop_.run();
    return role_ ? 0 : protocol::exit_status::refused;
  }

 private:
  void assume_role(const protocol::Assignment& assignment, Fd client) {
    assignment_ = assignment;
    if (assignment.has_confinement()) take_on(assignment.confinement());
    if (assignment.daemonless_session()) session_ = DaemonlessSession::hold(assignment.session_directory());
    if (assignment.role() == protocol::Assignment::LEAD) {
      const auto make_own_node = [this](SendToLead send) {
        return std::make_unique<Node>(loop_, assignment_, std::move(send));
      };
      role_ = std::make_unique<Lead>(loop_, assignment_, starter_, make_own_node, std::move(client));
    } else if (assignment.role() == protocol::Assignment::MEMBER) {
      role_ = std::make_unique<Member>(loop_, assignment_, starter_);
    } else {
      role_ = std::make_unique<Relay>(loop_, assignment_, std::move(client));
    }
    Result<std::unique_ptr<SignalWatch>> signals = SignalWatch::open(
        loop_, std::array{SIGTERM, SIGINT, SIGHUP, SIGQUIT}, std::bind_front(&Supervisor::stop, this));
    if (signals) {
      signals_ = std::move(*signals);
    } else {
      role_->cancel(make_refusal(signals.error().context("node {}", assignment.node())));
    }
  }

  // Slurm's SIGKILL would leave the session directory behind, so the ranks get ours a little earlier.
  void stop(int signal) {
    Cause cause = stopped_from_outside(assignment_, signal);
    role_->cancel(cause);
    if (!assignment_.has_slurm() || signal != SIGTERM || last_moment_.running()) return;
    const std::chrono::milliseconds kill_wait{assignment_.slurm().kill_wait_ms()};
    cause.set_at_once(true);
    last_moment_.start(std::max(kill_wait / 2, kill_wait - time_to_clean_up), [this, cause] { role_->cancel(cause); });
  }

  void receive_order(const protocol::ToSupervisor& order, Fd client) {
    if (order.has_release()) {
      if (!assignment_.held()) return;
      assignment_.set_held(false);
      *assignment_.mutable_cpus_of_rank() = order.release().cpus_of_rank();
      assignment_.set_crowded(order.release().crowded());
      assignment_.clear_gpus();
      if (order.release().has_gpus()) *assignment_.mutable_gpus() = order.release().gpus();
      if (order.release().has_placement()) move_to(order.release().placement());
    }
    if (order.has_cancel()) {
      role_->cancel(order.cancel());
    } else {
      role_->receive_order(order, std::move(client));
    }
  }

  void move_to(const protocol::Assignment& placement) {
    assignment_.clear_nodes();
    assignment_.clear_node_of_rank();
    assignment_.clear_offers();
    assignment_.clear_excluded();
    assignment_.clear_behind();
    assignment_.clear_timeout_ms();
    assignment_.MergeFrom(placement);
    if (placement.has_confinement()) take_on(placement.confinement());
  }

  Loop loop_;
  protocol::Assignment assignment_;
  std::optional<DaemonlessSession> session_;
  StarterLink starter_{loop_,
                       Fd{protocol::control_descriptor},
                       {.on_assignment = std::bind_front(&Supervisor::assume_role, this),
                        .on_order = std::bind_front(&Supervisor::receive_order, this),
                        .on_abandoned = [this] { loop_.stop(); }}};
  std::unique_ptr<Role> role_;
  std::unique_ptr<SignalWatch> signals_;
  Timer last_moment_{loop_};
};

bool is_closed(const Fd& socket) {
  pollfd watched{.fd = socket.get()};
  return ::poll(&watched, 1, 0) > 0;
}

int complain(std::string_view message) {
  (void)write_blocking(STDERR_FILENO, fmt::format("mpid-supervisor: {}\n", message));
  return protocol::exit_status::refused;
}

}  // namespace
}  // namespace mpid

int main() {
  if (::fcntl(mpid::protocol::control_descriptor, F_SETFD, FD_CLOEXEC) < 0) {
    return mpid::complain("only mpid and mpictl start this program");
  }
  mpid::block_signals();
  mpid::raise_soft_limits();
  try {
    const mpid::Fd starter{::fcntl(mpid::protocol::control_descriptor, F_DUPFD_CLOEXEC, 0)};
    const int status = mpid::Supervisor{}.run();
    if (mpid::is_closed(starter)) mpid::job_cgroup::leave_and_remove();  // the starter is gone, and cannot do it
    ::_exit(status);  // without destroying statics, since a worker thread may still be blocked in a write
  } catch (const std::exception& error) {
    return mpid::complain(error.what());
  }
}
