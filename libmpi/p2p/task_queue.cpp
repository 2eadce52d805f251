#include "libmpi/p2p/task_queue.hpp"

#include <utility>

namespace mpid::p2p {

Task::~Task() { task_queue.forget(*this); }

void Task::schedule() { task_queue.add(*this); }

void TaskQueue::add(Task& task) {
  if (task.destroyed_ != nullptr) {
    task.run_again_ = true;
  } else if (!task.link_.is_linked()) {
    tasks_.push_back(task);
  }
}

void TaskQueue::forget(Task& task) {
  if (task.destroyed_ != nullptr) *task.destroyed_ = true;
  if (task.link_.is_linked()) tasks_.remove(task);
}

void TaskQueue::run(Task& task) {
  tasks_.remove(task);
  bool destroyed = false;
  task.destroyed_ = &destroyed;
  task.run();
  if (destroyed) return;
  task.destroyed_ = nullptr;
  if (std::exchange(task.run_again_, false)) tasks_.push_back(task);
}

}  // namespace mpid::p2p
