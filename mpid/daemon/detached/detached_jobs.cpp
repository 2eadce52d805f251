#include "mpid/daemon/detached/detached_jobs.hpp"

#include <algorithm>
#include <utility>

#include "mpid/base/quantity.hpp"
#include "mpid/daemon/detached/job_array.hpp"
#include "mpid/daemon/jobs/accounts.hpp"
#include "mpid/protocol/array.hpp"
#include "mpid/service/log.hpp"

namespace mpid {

DetachedJobs::DetachedJobs(const Node& node, Loop& loop, const std::string& state_dir)
    : node_(node), store_(loop, state_dir + "/queue") {}

// An array's id sorts before those of its tasks.
Result<void> DetachedJobs::recover() {
  if (const Result<Fd> opened = store_.files().open(); !opened) return opened.error().context("state_dir");
  for (const std::string& id : store_.files().jobs()) {
    node_.jobs.skip_past(id);
    Result<protocol::Record> record = store_.files().read(id);
    if (!record) log_job(LogLevel::error, id, "{}", record.error().message());
    if (!record && record.error().error_number() == ENOTSUP) continue;
    const Result<protocol::JobInfo> known = node_.jobs.describe(id);
    if (!record || (record->sent_ms() == 0 && known && known->has_result() && !node_.jobs.find(id))) {
      store_.remove(id);
      continue;
    }
    const std::shared_ptr<Submitted> job = add(std::move(*record), /*is_accepted=*/true);
    if (const std::shared_ptr<JobArray> array = array_of(id)) array->adopt(dynamic_cast<DetachedJob&>(*job));
  }
  for (const auto& [id, job] : Jobs{live_}) job->begin();
  return {};
}

bool DetachedJobs::are_settled() const {
  return !store_.is_busy() && std::ranges::none_of(live_, [](const auto& entry) {
    return entry.second->record().sent_ms() != 0 && entry.second->info().state() == protocol::JobInfo::WAITING;
  });
}

Result<std::shared_ptr<Submitted>> DetachedJobs::submit(protocol::Record record) {
  const protocol::Account& account = record.account();
  std::size_t jobs = 0;
  std::size_t bytes = record.submit().submission().size();
  for (const auto& [id, job] : live_) {
    if (job->info().uid() != account.uid()) continue;
    ++jobs;
    bytes += job->record().submit().submission().size();
  }
  if (jobs >= max_jobs_of_user || bytes > max_bytes_of_user) {
    return make_error("{} has {} detached jobs from here, and the limit is {} or {} of environments; try --array",
                      describe_user(account.uid(), account.name()), jobs, max_jobs_of_user,
                      format_size(max_bytes_of_user));
  }
  std::shared_ptr<Submitted> job = add(std::move(record), /*is_accepted=*/false);
  job->begin();
  return job;
}

std::shared_ptr<Submitted> DetachedJobs::add(protocol::Record record, bool is_accepted) {
  if (!record.part().job().has_array()) return add_job(std::move(record), is_accepted);
  const auto array = std::make_shared<JobArray>(node_, std::move(record), is_accepted);
  return live_[array->id()] = array;
}

std::shared_ptr<DetachedJob> DetachedJobs::add_job(protocol::Record record, bool is_accepted) {
  auto job = std::make_shared<DetachedJob>(node_, std::move(record), is_accepted);
  live_[job->id()] = job;
  return job;
}

void DetachedJobs::cancel(const std::string& id, const protocol::Cancel& cancel, bool hurried) {
  if (const std::shared_ptr<Submitted> job = find(id)) return job->cancel(cancel, hurried);
  if (const std::shared_ptr<JobArray> array = array_of(id))
    array->cancel_later_task(task_index_in(id).value_or(0), cancel);
}

std::shared_ptr<Submitted> DetachedJobs::find(std::string_view id) const {
  const auto found = live_.find(std::string{id});
  return found == live_.end() ? nullptr : found->second;
}

std::shared_ptr<JobArray> DetachedJobs::array_of(const std::string& task) const {
  return task_index_in(task) ? std::dynamic_pointer_cast<JobArray>(find(array_in(task))) : nullptr;
}

std::optional<protocol::JobInfo> DetachedJobs::describe(const std::string& id) const {
  if (const std::shared_ptr<Submitted> job = find(id)) return job->info();
  const std::shared_ptr<JobArray> array = array_of(id);
  return array ? array->describe_later_task(task_index_in(id).value_or(0)) : std::nullopt;
}

// An array stands for its tasks that wait.
void DetachedJobs::list(protocol::JobList& list) const {
  for (const auto& [id, job] : live_) {
    if (job->record().sent_ms() != 0 || !array_of(id)) *list.add_jobs() = job->info();
  }
}

void DetachedJobs::count(protocol::Metrics& metrics) const {
  auto& counts = *metrics.mutable_jobs_by_state();
  for (const auto& [id, job] : live_) {
    const protocol::ArrayProgress& tasks = job->info().array();
    counts.at(protocol::JobInfo::RUNNING) += tasks.running();
    counts.at(protocol::JobInfo::WAITING) += tasks.tasks() - tasks.running() - tasks.ended();
    if (!job->info().has_array() && !array_of(id)) ++counts.at(job->info().state());
  }
}

void DetachedJobs::note_change(const DetachedJob& job) {
  if (const std::shared_ptr<JobArray> array = array_of(job.id())) array->advance_soon();
  node_.jobs.notify_observers();
}

// Its record goes last, so that a restart finds the job either here or among those that have ended.
void DetachedJobs::retire(Submitted& ended, bool into_history) {
  const auto writes = std::make_shared<int>(2);
  const auto written = [this, writes, id = ended.id()](const Result<void>& /*outcome*/) {
    if (--*writes == 0) store_.remove(id);
  };
  const std::shared_ptr<JobArray> array = array_of(ended.id());
  array ? array->note_end(dynamic_cast<DetachedJob&>(ended), [written] { written({}); }) : written({});
  into_history ? node_.jobs.remember(ended.info(), written) : written({});
  if (!ended.info().has_array() && (ended.is_accepted() || ended.record().sent_ms() != 0))
    node_.jobs.count_end(ended.info().state());
  node_.loop.release_later(std::move(live_.extract(ended.id()).mapped()));
  node_.jobs.notify_observers();
}

}  // namespace mpid
