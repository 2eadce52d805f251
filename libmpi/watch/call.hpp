// One MPI call of a job with --check, --profile or --trace. Its binding describes it, and the observers see it begin
// and end. All of that happens under the engine's lock.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "libmpi/coll/tags.hpp"
#include "libmpi/p2p/message.hpp"
#include "libmpi/p2p/waited_time.hpp"
#include "libmpi/watch/operation.hpp"
#include "libmpi/watch/sites.hpp"

namespace mpid::watch {

// What a call does to the requests that it is given.
enum class RequestAction : std::uint8_t { none, start, wait, test, inspect, cancel, free };

// What it does to a window.
enum class Synchronization : std::uint8_t { none, create, free, fence, start, complete, wait, lock, flush };

struct Call {
  // For each operation that the call starts: its own, or those of persistent requests. The request is null for a
  // blocking operation, and for the call's own before its end.
  void for_each_start(FunctionRef<void(const Operation&, p2p::Request*)> visit) const;
  // At its end: the requests that it has told the program to be complete.
  void for_each_completion(FunctionRef<void(p2p::Request&)> visit) const;

  const char* function = nullptr;
  SiteIndex site = 0;
  const void* stack_pointer = nullptr;  // the caller's
  Call* outer = nullptr;                // the call whose callback has made this one

  Operation operation;
  coll::Form form{};
  RequestAction action{};
  std::vector<Ref<p2p::Request>> requests;
  Ref<p2p::Message> message;  // of a matched probe or receive
  Synchronization synchronization{};
  std::optional<int> synchronized_rank;  // none: all
  std::optional<Part> window_memory;     // that the call makes a window of
  bool completes_nothing = false;        // as the program asserts of a fence
  bool is_probe = false;
  bool is_finalize = false;

  // Known at its end.
  bool has_succeeded = false;
  std::optional<p2p::Status> status;  // of a blocking receive or a probe that has found its message
  p2p::Request* new_request = nullptr;
  std::vector<Object*> new_objects;

  // The profile's.
  std::int64_t began_ns = 0;
  std::uint64_t waited_ns = 0;
  p2p::WaitedTime::Mark waited;
  std::optional<transport::ProcessIndex> partner;
};

class Observer {
 public:
  virtual void begin(Call& call) = 0;  // it may wait, and throw the errors of a barrier
  virtual void end(Call& call) = 0;    // if begin() has returned

 protected:
  ~Observer() = default;
};

// Before the first call. They begin in this order, and end in the opposite one.
void add_observer(Observer& observer);

Call* innermost_call();  // of this thread, or null

}  // namespace mpid::watch
