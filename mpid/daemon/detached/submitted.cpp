#include "mpid/daemon/detached/submitted.hpp"

#include <utility>

#include "mpid/daemon/detached/detached_jobs.hpp"
#include "mpid/daemon/jobs/accounts.hpp"
#include "mpid/daemon/jobs/results.hpp"
#include "mpid/daemon/program_run.hpp"
#include "mpid/protocol/output_pattern.hpp"
#include "mpid/service/log.hpp"

namespace mpid {
namespace {

// Root does not open a user's path. The submitter's umask is not known here, and a rerun may append to the file.
ProgramRun appending(const std::string& reason, const std::string& path, const protocol::Account& account) {
  constexpr const char* script = R"sh(umask 077
{ if [ -f "$2" ] && [ -n "$(tail -c 1 "$2")" ]; then echo; fi; printf 'mpictl: %s\n' "$1"; } >>"$2")sh";
  return {{"/bin/sh", "-c", script, "mpid", reason, path}, {}, std::chrono::seconds{5}, identity_of(account)};
}

}  // namespace

Submitted::Submitted(const Node& node, protocol::Record record, bool is_accepted)
    : node_(node), record_(std::move(record)), is_accepted_(is_accepted) {}

void Submitted::begin() {
  if (record_.submit().after().empty()) return proceed();
  if (record_.has_cancel()) return finish(result_of(record_.cancel()));
  const auto on_met = [this] {
    if (is_accepted_) save();
    if (!record_.submit().after().empty()) return;
    dependencies_.reset();
    proceed();
  };
  dependencies_.emplace(node_, *record_.mutable_submit(), is_accepted_,
                        Dependencies::Handlers{std::bind_front(&Submitted::wait_for, this), on_met,
                                               std::bind_front(&Submitted::fail, this)});
}

void Submitted::cancel(const protocol::Cancel& cancel, bool hurried) {
  if (is_finishing_) return;
  if (!record_.has_cancel()) *record_.mutable_cancel() = cancel;
  if (hurried) record_.set_hurried(true);
  stop();
  if (!is_finishing_) save();
}

void Submitted::save(RecordStore::Done done) {
  node_.detached.store().save(record_, done ? RecordStore::Done{lifetime_.guard(std::move(done))} : nullptr);
}

void Submitted::wait_for(const std::string& what) {
  if (info().waits_for() == what) return;
  mutable_info().set_waits_for(what);
  changed();
  if (is_accepted_) return;
  save([this](const Result<void>& saved) {
    if (is_accepted_ || is_finishing_) return;
    saved ? accept() : cancel(failure(saved.error().context("node {}", node_.settings().name)), false);
  });
}

void Submitted::accept() {
  if (!std::exchange(is_accepted_, true)) changed();
}

void Submitted::fail(const Error& why) { finish(result_of(failure(why.message()))); }

void Submitted::finish(const protocol::JobResult& result) {
  protocol::JobInfo ended = info();
  set_ended(ended, result);
  if (is_accepted_ && result.exit_status() != 0)
    log_job(LogLevel::info, id(), "it ended with status {}: {}", result.exit_status(), result.reason());
  finish(std::move(ended), /*is_in_history=*/false);
}

void Submitted::finish(protocol::JobInfo ended, bool is_in_history) {
  if (std::exchange(is_finishing_, true)) return;
  dependencies_.reset();
  const bool lacks_reason = ended.state() == protocol::JobInfo::FAILED && !ended.result().reason_in_output();
  const Result<std::string> path = expand_output_pattern(ended.output(), id(), 0);
  const auto retire = [this, ended, is_in_history](const Result<void>& /*written*/) {
    mutable_info() = ended;
    changed();
    node_.detached.retire(*this, /*into_history=*/!is_in_history && (is_accepted_ || record_.sent_ms() != 0));
  };
  if (!lacks_reason || !is_accepted_ || ended.has_array() || !path) return retire({});
  writing_ =
      run_program(node_.loop, node_.containment, appending(ended.result().reason(), *path, record_.account()), retire);
}

}  // namespace mpid
