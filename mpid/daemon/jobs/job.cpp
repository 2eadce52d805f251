#include "mpid/daemon/jobs/job.hpp"

#include <utility>

#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/base/wall_clock.hpp"
#include "mpid/containment/job_cgroup.hpp"
#include "mpid/daemon/jobs/results.hpp"
#include "mpid/event/deadline.hpp"
#include "mpid/launch/job_id.hpp"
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

std::uint64_t uptime_ms() {
  return std::chrono::ceil<milliseconds>(std::chrono::steady_clock::now().time_since_epoch()).count();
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

Job::Job(const JobContext& context, protocol::Record record, Lease cores)
    : context_(context),
      record_(std::move(record)),
      cores_(std::move(cores)),
      process_(context.loop, context.containment),
      timeout_(context.loop),
      enforcement_(context.loop),
      sampling_(context.loop) {
  if (is_lead() && record_.part().lead().port() != 0) port_ = record_.part().lead().port();
}

void Job::adopt(Fd control) {
  is_adopted_ = true;
  needs_epilog_ = runs_ranks();
  supervise(std::move(control));
  if (is_lead() && !record_.held()) send_release();  // the first may have been lost with the connection
  catch_up();
}

void Job::close_without_supervisor(const std::string& reason) {
  needs_epilog_ = runs_ranks();
  sweep(reason);
}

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
  keep_to_cpus();
  sample_usage();
  changed();
}

// Before Linux 6.2 a change of a cpuset resets the affinity of its processes, so bound ranks keep their first one.
void Job::keep_to_cpus() {
  if (phase_ != Phase::supervised || !cores_ || (cpus_.empty() && !context_.cores.has_dedicated())) return;
  if (!cores_->grant.share.cores.empty() && (is_adopted_ || has_cpus_of_rank_)) return;
  CpuList cpus = context_.cores.cpus_open_to(*cores_);
  if (cpus != cpus_) job_cgroup::set_cpus(record_.cgroup(), cpus_ = std::move(cpus));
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
  if ((message.has_want_offers() || message.has_grow()) && on_growth && !has_ended()) on_growth(message);
  if (message.has_result()) end(vetted(message.result(), info()));
}

void Job::mark_running() {
  mutable_info().set_state(protocol::JobInfo::RUNNING);
  record_.clear_submit();
  record_.clear_layout();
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
  milliseconds limit{info().timeout_ms()};
  if (const milliseconds most = settings().max_timeout; most > 0ms && runs_ranks() && !is_adopted_)
    limit = limit > 0ms ? std::min(limit, most) : most;
  if (limit == 0ms || record_.held()) return;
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

void Job::answer(const protocol::ToSupervisor& message) {
  if (control_ && control_->queued_bytes() < max_control_frame_bytes) send(message);
}

void Job::set_nodes(google::protobuf::RepeatedPtrField<protocol::JobNode> nodes) {
  *mutable_info().mutable_nodes() = std::move(nodes);
  context_.records.save(record_);
  changed();
}

void Job::changed() { observers_.notify(context_.loop); }

}  // namespace mpid
