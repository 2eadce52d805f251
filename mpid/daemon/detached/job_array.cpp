#include "mpid/daemon/detached/job_array.hpp"

#include <algorithm>
#include <utility>

#include "mpid/base/wall_clock.hpp"
#include "mpid/daemon/detached/detached_jobs.hpp"
#include "mpid/daemon/jobs/results.hpp"
#include "mpid/protocol/array.hpp"

namespace mpid {

std::uint32_t JobArray::position_of(const DetachedJob& task) const {
  return mpid::position_of(array(), task_index_in(task.id()).value_or(0)).value_or(0);
}

void JobArray::adopt(const DetachedJob& task) {
  tasks_[position_of(task)] = &task;
  pass(task);
}

// `next_task` passes only a task that has a record or a result, so a restart loses none.
void JobArray::pass(const DetachedJob& task) {
  record_.set_next_task(std::max(record_.next_task(), position_of(task) + 1));
}

// The array's record must be on disk before that of its first task.
void JobArray::proceed() {
  save([this](const Result<void>& saved) {
    if (!saved && !is_accepted()) return fail(saved.error().context("node {}", node_.settings().name));
    has_begun_ = true;
    record_.has_cancel() ? stop() : advance();
  });
}

void JobArray::stop() {
  for (const auto& [position, task] : std::map{tasks_})
    node_.detached.cancel(task->id(), record_.cancel(), record_.hurried());
  has_begun_ = true;
  advance_soon();
}

void JobArray::advance_soon() {
  if (has_begun_ && !advancing_.running()) advancing_.start({}, [this] { advance(); });
}

void JobArray::advance() {
  if (is_finishing()) return;
  if (const auto next = tasks_.find(record_.next_task()); next != tasks_.end()) {
    if (next->second->is_accepted()) accept();
    if (is_accepted() && next->second->is_led()) pass(*next->second);
  }
  auto& cancelled = *record_.mutable_cancelled_tasks();
  for (; !cancelled.empty() && cancelled[0] <= record_.next_task(); cancelled.erase(cancelled.begin())) {
    if (cancelled[0] == record_.next_task()) record_.set_next_task(cancelled[0] + 1);
  }
  const bool has_more = record_.next_task() < info().array().tasks() && !record_.has_cancel();
  const bool has_room = array().at_a_time() == 0 || tasks_.size() < array().at_a_time();
  if (has_more && has_room && !tasks_.contains(record_.next_task())) make_next_task();
  show_progress();
  if (!has_more && tasks_.empty()) finish(summary());
}

protocol::JobInfo JobArray::describe_task(std::uint32_t index) const {
  protocol::JobInfo task = info();
  task.set_id(task_id(id(), index));
  task.set_state(protocol::JobInfo::WAITING);
  task.clear_array();
  task.clear_started_ms();
  task.clear_waits_for();
  return task;
}

void JobArray::make_next_task() {
  protocol::Record task;
  *task.mutable_account() = record_.account();
  *task.mutable_submit() = record_.submit();
  task.mutable_submit()->clear_array();
  task.set_movable(record_.movable());
  *task.mutable_part() = record_.part();
  *task.mutable_part()->mutable_job() = describe_task(index_at(array(), record_.next_task()));
  const std::shared_ptr<DetachedJob> made = node_.detached.add_job(std::move(task), is_accepted());
  tasks_[record_.next_task()] = made.get();
  made->begin();
}

void JobArray::show_progress() {
  protocol::JobInfo& job = mutable_info();
  protocol::ArrayProgress& progress = *job.mutable_array();
  const auto live = static_cast<std::uint32_t>(tasks_.size());
  const auto next = tasks_.find(record_.next_task());
  const std::uint32_t made = record_.next_task() + (next == tasks_.end() ? 0 : 1);
  const std::uint32_t later = record_.has_cancel() ? 0 : progress.tasks() - made - record_.cancelled_tasks_size();
  progress.set_running(std::ranges::count_if(tasks_, [](const auto& entry) { return entry.second->is_led(); }));
  progress.set_ended(progress.tasks() - later - live);
  if (progress.running() > 0 && job.started_ms() == 0) job.set_started_ms(wall_clock_ms());
  job.set_state(progress.running() > 0 ? protocol::JobInfo::RUNNING : protocol::JobInfo::WAITING);
  job.set_waits_for(progress.running() == 0 && next != tasks_.end() ? next->second->info().waits_for() : "");
  changed();
}

void JobArray::note_end(const DetachedJob& task, Callback on_saved) {
  tasks_.erase(position_of(task));
  pass(task);
  if (task.is_accepted()) accept();
  if (!is_accepted()) {  // a mistake in the command would fail every task
    finish(task.info().result());
    return on_saved();
  }
  if (task.info().started_ms() != 0 && info().started_ms() == 0)
    mutable_info().set_started_ms(task.info().started_ms());
  if (task.info().state() != protocol::JobInfo::SUCCEEDED) count_failure(task.info());
  node_.detached.store().save(record_, [on_saved = std::move(on_saved)](const Result<void>& /*saved*/) { on_saved(); });
  advance_soon();
}

void JobArray::count_failure(const protocol::JobInfo& task) {
  protocol::ArrayProgress& progress = *mutable_info().mutable_array();
  progress.set_failed(std::min(progress.failed() + 1, progress.tasks()));
  if (record_.has_first_failure()) return;
  record_.mutable_first_failure()->set_exit_status(task.result().exit_status());
  record_.mutable_first_failure()->set_reason(fmt::format("{}: {}", task.id(), task.result().reason()));
}

protocol::JobResult JobArray::summary() const {
  if (record_.has_cancel()) return result_of(record_.cancel());
  protocol::JobResult result = record_.first_failure();
  if (!record_.has_first_failure()) return result;
  result.set_reason(fmt::format("{} of {} tasks did not succeed; the first was {}", info().array().failed(),
                                info().array().tasks(), result.reason()));
  return result;
}

std::optional<protocol::JobInfo> JobArray::describe_later_task(std::uint32_t index) const {
  const std::optional<std::uint32_t> position = mpid::position_of(array(), index);
  if (!position || *position < record_.next_task() || std::ranges::binary_search(record_.cancelled_tasks(), *position))
    return std::nullopt;
  protocol::JobInfo task = describe_task(index);
  task.set_waits_for("its turn in the array");
  if (record_.has_cancel())
    set_ended(task, result_of(record_.cancel()));
  else if (has_ended())
    set_ended(task, info().result());
  return task;
}

void JobArray::cancel_later_task(std::uint32_t index, const protocol::Cancel& cancel) {
  std::optional<protocol::JobInfo> task = describe_later_task(index);
  if (!task || task->has_result()) return;
  set_ended(*task, result_of(cancel));
  auto& cancelled = *record_.mutable_cancelled_tasks();
  cancelled.Add(mpid::position_of(array(), index).value_or(0));
  std::inplace_merge(cancelled.begin(), cancelled.end() - 1, cancelled.end());
  count_failure(*task);
  node_.jobs.remember(*task);
  save();
  changed();
  advance_soon();
}

}  // namespace mpid
