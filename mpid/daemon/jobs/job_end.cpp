// A job from the exit of its supervisor to its result, and the sweep after it.
#include <algorithm>
#include <utility>

#include "mpid/containment/usage.hpp"
#include "mpid/daemon/jobs/job.hpp"
#include "mpid/daemon/jobs/results.hpp"
#include "mpid/launch/session.hpp"
#include "mpid/service/log.hpp"

namespace mpid {
namespace {

using namespace std::chrono_literals;

constexpr auto epilog_timeout = 5min;
constexpr auto sampling_period = 10s;

bool is_passing_shortage(const Error& error) {
  return error.error_number() == EMFILE || error.error_number() == ENFILE || error.error_number() == ENOMEM;
}

}  // namespace

// For the case that the supervisor is killed, and systemd removes its scope before we have looked.
void Job::sample_usage() {
  if (record_.cgroup().empty() || record_.role() == protocol::Assignment::RELAY) return;
  sampling_.start(sampling_period, [this] {
    note_usage();
    sample_usage();
  });
}

void Job::note_usage() {
  const Usage usage = runs_ranks() ? read_usage(record_.cgroup()) : Usage{};
  if (usage.cpu_time == 0s) return;
  usage_.set_node(settings().name);
  usage_.set_cpu_time_us(usage.cpu_time.count());
  usage_.set_peak_memory_bytes(usage.peak_memory_bytes);
}

// `reason` is the job's if neither the supervisor nor a cancel gave one.
void Job::sweep(const std::string& reason) {
  phase_ = Phase::sweeping;
  control_.reset();
  handles_ = {};
  hook_.reset();
  timeout_.cancel();
  enforcement_.cancel();
  sampling_.cancel();
  if (has_ended()) return remove_remains(info().result());
  if (is_lead() || !reason.empty()) note_usage();
  const auto read_result = [files = context_.records.files(), job = id()] { return files.read_result(job); };
  step_ = in_background(context_.loop, read_result, [this, reason](const std::optional<protocol::JobResult>& left) {
    protocol::JobResult result = left                   ? vetted(*left, info())
                                 : record_.has_cancel() ? result_of(record_.cancel())
                                                        : result_of(failure(reason));
    if (has_lost_race_ && !record_.has_cancel()) result.set_lost_race(true);
    if (result.usage().empty() && !usage_.node().empty()) *result.add_usage() = usage_;
    remove_remains(result);
  });
}

void Job::remove_remains(const protocol::JobResult& result) {
  const auto on_stuck = [this, result] {
    phase_ = Phase::stuck;
    end(result);
    context_.on_stuck(*this);
  };
  const auto leave = [this](const Result<void>& /*epilog*/) {
    phase_ = Phase::gone;
    cores_.reset();
    changed();
    context_.on_gone(*this);
  };
  process_.sweep({record_.unit(), record_.cgroup()}, session_in(record_.session_top()), on_stuck,
                 [this, result, leave](const Result<void>& swept) {
                   phase_ = Phase::sweeping;
                   end(result);
                   if (!swept && is_passing_shortage(swept.error()))
                     return enforcement_.start(1s, [this] { sweep({}); });
                   if (!swept) log_job(LogLevel::error, id(), "{}", swept.error().message());
                   run_hook("epilog", needs_epilog_ ? settings().epilog : "", epilog_timeout, leave);
                 });
}

void Job::end(const protocol::JobResult& result) {
  if (has_ended()) return;
  set_ended(mutable_info(), result);
  if (!needs_epilog_ || settings().epilog.empty()) cores_.reset();
  if (client_) tell_result(std::move(client_), result);
  for (Follower& follower : std::exchange(followers_, {})) tell_result(std::move(follower.client), result);
  context_.on_ended(*this);
  changed();
}

}  // namespace mpid
