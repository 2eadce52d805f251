#pragma once

#include "libmpi/p2p/progress.hpp"

namespace mpid::p2p {

// The tasks that have been scheduled.
class TaskQueue {
 public:
  bool empty() const { return tasks_.empty(); }
  void add(Task& task);
  void forget(Task& task);
  void run_first() { run(*tasks_.first()); }
  Task* first_for_helper() const {
    return tasks_.find([](const Task& task) { return !task.calls_program; });
  }
  void run(Task& task);

 private:
  List<Task, &Task::link_> tasks_;
};

inline constinit TaskQueue task_queue;

}  // namespace mpid::p2p
