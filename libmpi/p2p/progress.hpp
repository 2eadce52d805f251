// Progress. Every call that waits or tests drives all operations. helper.hpp covers the time between such calls.
#pragma once

#include "libmpi/p2p/needs.hpp"
#include "libmpi/support/function_ref.hpp"
#include "libmpi/support/list.hpp"
#include "libmpi/transport/process_id.hpp"

namespace mpid::p2p {

// Work that goes on in the background, such as a collective's schedule. Progress runs it once after each schedule(),
// never inside a transport and never twice at a time.
class Task {
 public:
  Task() = default;
  Task(const Task&) = delete;
  virtual ~Task();

  void schedule();

  bool calls_program = false;  // whether run() may call a user's function, which the helper thread never does

 protected:
  // It may start transfers, call a user's function (Unlocked) and destroy the task. It must neither wait nor throw.
  virtual void run() = 0;

 private:
  friend class TaskQueue;

  Link<Task> link_;
  bool* destroyed_ = nullptr;  // set while it runs
  bool run_again_ = false;
};

// Does what can be done now. Returns whether there was anything.
bool progress();

// The same for a call that users loop on, such as MPI_Test: if nothing moved, it lets others have the core.
void progress_politely();

// Makes progress until `ready` returns true, and does not call it again after that. Spins, then yields, then sleeps;
// other threads get the lock meanwhile. Any thread may call `ready`, which must be quick and must not throw. What makes
// it true must be the work of progress, of another thread's MPI call, or be followed by wake_process().
// If it can be anything else, `explain` must say so, or the wait may be taken for a deadlock.
void wait_until(FunctionRef<bool()> ready, Explain explain = unexplained);
// The same until a request is done, or stalled.
class Request;
void wait_for(const Request& request);

// One thread's wait.
struct Waiting {
  const char* call;
  Explain explain;
};
// Set by a higher layer. It answers the launcher's survey, at a moment when there is nothing to do but sleep. The
// first of the waits is the calling thread's.
using AnswerSurvey = void (*)(const std::vector<Waiting>& waits);
inline constinit AnswerSurvey answer_survey = nullptr;
// Set by a higher layer too. It is called at such a moment, about twice a second, for a wait that goes on sleeping.
using CheckWait = void (*)(Explain explain);
inline constinit CheckWait check_long_wait = nullptr;
// Set for a profile. It is called once for each wait that is not over at once.
inline constinit CheckWait note_partners = nullptr;

// Whether the process has a thread besides the caller that may call MPI while the caller waits.
bool has_other_threads();

// Makes a process that shares memory with us test its wait again, after we have written to memory that it watches.
// It costs a fence, unless that process sleeps.
void wake_process(transport::ProcessIndex process);

// Makes progress until a descriptor of the caller's is ready for `events` (POLLIN, POLLOUT), or has failed.
void wait_for_descriptor(int descriptor, short events);

}  // namespace mpid::p2p
