#include "mpid/daemon/jobs/job_table.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <future>

#include "mpid/base/file.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/daemon/jobs/accounts.hpp"
#include "mpid/daemon/mesh/calls.hpp"
#include "mpid/daemon/storage.hpp"
#include "mpid/daemon/tree/job_tree.hpp"
#include "mpid/service/log.hpp"

namespace mpid {
namespace {

constexpr std::uint64_t launch_bucket_bounds_ms[] = {5, 10, 25, 50, 100, 250, 500, 1000, 2500, 10000};

constexpr std::chrono::seconds wait_for_session_root{2};

Result<std::map<std::string, std::uint32_t>> list_sessions(const std::string& root) {
  if (Result<void> ready = prepare_own_folder(root, 0755); !ready) return ready.error().context("session_root");
  const Result<std::vector<std::string>> names = list_folder(root);
  if (!names) return names.error().context("session_root");
  std::map<std::string, std::uint32_t> sessions;
  for (const std::string& name : *names) {
    const std::string path = fmt::format("{}/{}", root, name);
    struct stat status{};
    if (is_job_id(name.substr(0, name.find('.'))) && ::lstat(path.c_str(), &status) == 0)
      sessions[path] = status.st_uid;
  }
  return sessions;
}

std::string current_boot_id() {
  const Result<std::string> text = read_file("/proc/sys/kernel/random/boot_id", 128);
  return text ? std::string{trimmed(*text)} : std::string{};
}

}  // namespace

JobTable::JobTable(Loop& loop, const Configuration& configuration, Containment& containment, CoreQueue& cores,
                   Health& health, Drain& drain)
    : cores_(cores),
      records_(loop, configuration.settings.node.state_dir),
      context_{loop,
               configuration,
               containment,
               records_,
               cores,
               health,
               drain,
               [this](const Job& job) {
                 if (job.info().lead_node().empty()) count_start(job.age());
               },
               [this](const Job& job) { ended(job); },
               [this](const Job& job) {
                 log_job(LogLevel::error, job.id(), "a process cannot be killed; the node is drained until it is gone");
                 notify_observers();
               },
               [this](const Job& job) { gone(job); }},
      history_(loop, records_),
      ids_(configuration.settings.node.name),
      boot_id_(current_boot_id()) {
  counts_.mutable_jobs_by_state()->Resize(protocol::JobInfo::State_ARRAYSIZE, 0);
  for (const std::uint64_t bound : launch_bucket_bounds_ms) counts_.add_launch_buckets()->set_at_most_ms(bound);
  reconfigure();
}

void JobTable::reconfigure() { history_.keep_for(settings().history); }

Result<void> JobTable::recover() {
  Result<Fd> lock = records_.files().open();
  if (!lock) return lock.error().context("state_dir");
  lock_ = std::move(*lock);
  const Result<Sessions> sessions = await_sessions();
  if (!sessions) return sessions.error();
  for (const std::string& job : records_.files().jobs()) recover_job(job, *sessions);
  recover_sessions(*sessions);
  return {};
}

// If session_root hangs, the node starts drained, and its sessions are swept when it answers.
Result<JobTable::Sessions> JobTable::await_sessions() {
  const auto promise = std::make_shared<std::promise<Result<Sessions>>>();
  const std::shared_future<Result<Sessions>> found = promise->get_future();
  const auto search = [promise, found, root = settings().session_root] {
    promise->set_value(list_sessions(root));
    return found.get();
  };
  session_search_ = in_background(context_.loop, search, [this](const Result<Sessions>& late) {
    if (late) recover_sessions(*late);
  });
  if (found.wait_for(wait_for_session_root) != std::future_status::ready) {
    context_.health.note_disk_fault("session_root has not responded since mpid started");
    return Sessions{};
  }
  session_search_.reset();
  return found.get();
}

// A record may have been lost with the power.
void JobTable::recover_sessions(const Sessions& sessions) {
  for (const auto& [path, owner] : sessions) {
    const std::string name = path.substr(path.rfind('/') + 1);
    const std::string job = name.substr(0, name.find('.'));
    if (context_.session_top(job) == path && !has_traces_of(job)) recover_job(job, sessions);
  }
}

// A supervisor lives if its socket answers. No pid is trusted, and the record is not needed for it.
void JobTable::recover_job(const std::string& id, const Sessions& sessions) {
  if (was_taken_by(id, settings().name)) ids_.skip_past(id);
  const Result<protocol::Record> stored = records_.files().read(id);
  if (stored && stored->closed()) return history_.add(stored->part().job());
  if (!stored) log_job(LogLevel::warning, id, "{}", stored.error().message());
  if (!stored && stored.error().error_number() == ENOTSUP) return;

  const protocol::Record record = stored ? *stored : guess_record(id, sessions);
  const bool same_boot = record.boot_id() == boot_id_;
  Result<Fd> control = same_boot ? records_.files().dial(id) : Error{};
  Lease cores;
  if (control && record.part().ranks() > 0 && !record.held() && !record.part().job().has_result()) {
    const CoreShare share{.cores = {record.cores().begin(), record.cores().end()},
                          .dedicated = record.cores_dedicated()};
    cores = cores_.restore(record.part(), share, record.cores_borrowed(), record.gpus());
  }
  const std::shared_ptr<Job> job = live_[id] = std::make_shared<Job>(context_, record, std::move(cores));
  if (control) {
    log_job(LogLevel::info, id, "it has outlived the restart");
    return job->adopt(std::move(*control));
  }
  job->close_without_supervisor(
      same_boot ? fmt::format("the job's supervisor on node {} was lost while mpid was down", settings().name)
                : fmt::format("node {} went down while the job was running", settings().name));
}

// Reconstructs as much as possible of a lost record.
protocol::Record JobTable::guess_record(const std::string& id, const Sessions& sessions) const {
  protocol::Record record;
  const bool is_ours = was_taken_by(id, settings().name);
  record.set_boot_id(boot_id_);
  record.set_session_top(context_.session_top(id));
  const Enclosure enclosure = context_.containment.plan(context_.enclosure_name(id));
  record.set_unit(enclosure.unit);
  record.set_cgroup(enclosure.cgroup);
  record.mutable_part()->set_grace_ms(context_.configuration.settings.job.grace.count());
  protocol::JobInfo& job = *record.mutable_part()->mutable_job();
  job.set_id(id);
  job.set_state(protocol::JobInfo::RUNNING);
  job.set_command("(its record was damaged)");
  const bool has_session = sessions.contains(record.session_top());
  if (has_session) job.set_uid(sessions.at(record.session_top()));
  if (is_ours) job.set_submit_node(settings().name);
  record.set_role(is_ours && has_session ? protocol::Assignment::LEAD : protocol::Assignment::MEMBER);
  return record;
}

Result<void> JobTable::check_room(const protocol::Account& account) const {
  const auto is_theirs = [&](const auto& entry) { return entry.second->info().uid() == account.uid(); };
  if (static_cast<std::size_t>(std::count_if(live_.begin(), live_.end(), is_theirs)) < max_jobs_of_user) return {};
  return make_error("{} has {} jobs there, which is the limit", describe_user(account.uid(), account.name()),
                    max_jobs_of_user);
}

std::shared_ptr<Job> JobTable::add(protocol::Record record, Lease cores) {
  record.set_boot_id(boot_id_);
  history_.forget(record.part().job().id());  // an earlier attempt
  const auto job = std::make_shared<Job>(context_, std::move(record), std::move(cores));
  notify_observers();
  return live_[job->id()] = job;
}

std::shared_ptr<Job> JobTable::find(const std::string& job) const {
  const auto found = live_.find(job);
  return found == live_.end() ? nullptr : found->second;
}

Result<protocol::JobInfo> JobTable::describe(const std::string& id) const {
  const std::shared_ptr<Job> job = find(id);
  if (job && job->is_lead()) return job->info();
  if (std::optional<protocol::JobInfo> info = history_.find(id)) return std::move(*info);
  if (job && job->record().role() == protocol::Assignment::MEMBER) return describe(*job);
  return Error{fmt::format("there is no job {}; node {} forgets jobs {} after their end", printable(id),
                           settings().name, format_duration(settings().history)),
               unknown_job};
}

protocol::JobInfo JobTable::describe(const Job& job) const {
  protocol::JobInfo info = job.info();
  if (job.is_lead()) return info;
  if (!job.has_ended()) info.set_state(protocol::JobInfo::RUNNING);
  protocol::JobNode& own = *info.add_nodes();
  own.set_name(settings().name);
  own.set_ranks(job.record().part().ranks());
  return info;
}

protocol::Answer::Keeper JobTable::role_in(const protocol::JobInfo& job) const {
  if (lead_node_of(job) == settings().name) return protocol::Answer::LEAD;
  return job.submit_node() == settings().name ? protocol::Answer::ORIGIN : protocol::Answer::MEMBER;
}

protocol::JobList JobTable::list(bool with_ended) const {
  protocol::JobList list;
  if (with_ended) history_.list(list);
  for (const auto& [id, job] : live_) {
    if (job->record().role() != protocol::Assignment::RELAY && (!job->has_ended() || (with_ended && job->is_lead())))
      *list.add_jobs() = describe(*job);
  }
  return list;
}

void JobTable::remember(const protocol::JobInfo& ended, RecordStore::Done done) {
  protocol::Record closed;
  closed.set_closed(true);
  *closed.mutable_part()->mutable_job() = ended;
  records_.save(closed, std::move(done));
  history_.add(ended);
}

protocol::Metrics JobTable::metrics() const {
  protocol::Metrics metrics = counts_;
  for (const auto& [id, job] : live_) {
    if (job->is_lead() && !job->has_ended() && job->info().lead_node().empty())
      ++metrics.mutable_jobs_by_state()->at(job->info().state());
  }
  return metrics;
}

bool JobTable::is_settled() const {
  return !records_.is_busy() && std::none_of(live_.begin(), live_.end(), [](const auto& entry) {
    return entry.second->phase() == Job::Phase::starting || entry.second->phase() == Job::Phase::sweeping;
  });
}

void JobTable::count_start(std::chrono::steady_clock::duration launch_time) {
  const auto time_us = static_cast<std::uint64_t>(std::chrono::ceil<std::chrono::microseconds>(launch_time).count());
  counts_.set_launches(counts_.launches() + 1);
  counts_.set_launch_time_us(counts_.launch_time_us() + time_us);
  for (protocol::LaunchBucket& bucket : *counts_.mutable_launch_buckets()) {
    if (time_us <= bucket.at_most_ms() * 1000) bucket.set_jobs(bucket.jobs() + 1);
  }
}

void JobTable::ended(const Job& job) {
  const protocol::JobResult& result = job.info().result();
  if (job.is_lead() && job.info().lead_node().empty()) count_end(job.info().state());
  if (job.record().role() == protocol::Assignment::RELAY) return;
  if (!job.is_lead()) {
    log_job(LogLevel::info, job.id(), "its part here is over{}{}", result.reason().empty() ? "" : ": ",
            result.reason());
  } else if (result.exit_status() == 0) {
    log_job(LogLevel::info, job.id(), "it succeeded");
  } else {
    log_job(LogLevel::info, job.id(), "it ended with status {}: {}", result.exit_status(), result.reason());
  }
  notify_observers();
}

// A member's usage is kept if its lead has not got it. A detached job that is placed again goes on under its id.
void JobTable::gone(const Job& job) {
  const protocol::JobResult& result = job.info().result();
  const bool goes_on = result.lost_race() && !job.info().lead_node().empty();
  if (const std::optional<protocol::JobInfo> known = history_.find(job.id())) {
    remember(*known);
  } else if (job.is_lead() ? !goes_on : !result.usage().empty()) {
    remember(describe(job));
  } else {
    records_.remove(job.id());
  }
  context_.loop.release_later(std::move(live_.extract(job.id()).mapped()));
  notify_observers();
}

}  // namespace mpid
