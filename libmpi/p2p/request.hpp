// An operation that completes later: what MPI_Request refers to, and what the core's layers wait for.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "libmpi/p2p/helper.hpp"
#include "libmpi/p2p/progress.hpp"
#include "libmpi/support/error.hpp"
#include "libmpi/support/object.hpp"

namespace mpid::p2p {

// Ranks and tags with a meaning of their own, as in the standard ABI.
inline constexpr int any_source = -1;
inline constexpr int any_tag = -2;
inline constexpr int no_process = -3;
inline constexpr int root_process = -4;

struct Status {
  int source = any_source;
  int tag = any_tag;
  std::uint64_t bytes = 0;  // of the packed stream
  ErrorCode error = ErrorCode::success;
  bool cancelled = false;
};

// It must not move or die between its start and its completion. One that the user frees early is kept until then.
class Request : public Object {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::request;
  Request() : Object(object_kind) {}

  bool done() const { return state_ == State::done; }
  // A receive from any source stalls while a failure that the program has not acknowledged may be what it waits for.
  bool is_stalled() const { return state_ == State::stalled && is_unmatched(); }
  bool ends_wait() const { return done() || is_stalled(); }
  void wait() const {
    if (!done()) wait_for(*this);
  }
  void wait_for_any_interruption() const;          // or its end; in progress.cpp
  virtual void explain(Needs& /*needs*/) const {}  // adds what it still waits for

  // Marks it as under way again, with an empty status. A new request is under way already.
  void reset() {
    state_ = State::under_way;
    status = {};
  }
  void complete() {
    state_ = State::done;
    if (in_background_) [[unlikely]] {
      in_background_ = false;
      helper.remove_work();
    }
    if (watcher != nullptr) watcher->schedule();
  }
  void complete_with_error(ErrorCode code, std::string cause);
  // Runs `work`, and returns whether that has succeeded. If not, the request will complete with its error.
  bool attempt(FunctionRef<void()> work);
  void interrupt(ErrorCode code);  // completes it, for a failed process or a revocation
  void spoil();                    // completes it, for a sender that could not supply its data
  void set_stalled(bool is_stalled);
  static inline constinit std::uint64_t interruptions = 0;  // counts all three

  // For one that has been started by a call which does not wait for it.
  void go_on_in_background() {
    if (!done()) ask_for_helper();
  }
  // Whether its partners may need more of this process than the buffering of short messages gives them.
  virtual bool needs_helper(std::uint64_t /*eager_limit_bytes*/) const { return true; }

  MpiError error() const;  // of a request whose status has one, or that is stalled
  void throw_if_failed() const {
    if (status.error != ErrorCode::success) throw error();
  }

  // A persistent request is made inactive. MPI_Start calls reset() and start(), which may throw; the wait or test that
  // finds it done makes it inactive again.
  void make_persistent() {
    persistent = true;
    active = false;
    state_ = State::done;
  }
  virtual void start() {}
  virtual void cancel();  // by default an error: most operations cannot be cancelled
  // Called in the user's wait, test or get-status call that finds it done. It may call the user and fill the status.
  virtual void before_report() {}
  // Called once before the user's handle goes away, at the earliest when it is done.
  virtual void before_free() {}

  Status status;
  Task* watcher = nullptr;  // scheduled on completion. Leave it null if the user has the request
  Ref<Object> owner;        // the communicator, window, file or session whose error handler applies
  bool persistent = false;
  bool active = true;

 private:
  enum class State : std::uint8_t { under_way, done, stalled };

  void ask_for_helper();  // in helper.cpp
  virtual bool is_unmatched() const { return false; }

  State state_{};
  bool in_background_ = false;
  std::unique_ptr<std::string> cause_;
};

inline constexpr const char* cause_of_spoiled_data = "the sender could not read the data from its GPU";
const char* cause_of_interruption(ErrorCode code);

// Keeps a request that nobody will wait for until it is done.
void release_when_done(Ref<Request> request);
// The same for one that the user frees. Until it is done, it is among the freed requests.
void free_when_done(Ref<Request> request);
std::vector<Ref<Request>> freed_requests();

}  // namespace mpid::p2p
