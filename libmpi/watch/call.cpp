#include "libmpi/watch/call.hpp"

#include <new>
#include <unordered_map>

#include "libmpi/p2p/job.hpp"
#include "libmpi/watch/scope.hpp"

namespace mpid::watch {
namespace {

struct State {
  std::vector<Observer*> observers;
  std::vector<Call*> spare_calls;  // whose vectors keep their room
  std::unordered_map<const p2p::Request*, Operation> persistent;
};
State* state = nullptr;

[[gnu::tls_model("initial-exec")]] constinit thread_local Call* innermost = nullptr;

Call& take_call() {
  if (state->spare_calls.empty()) return *new Call;
  Call* call = state->spare_calls.back();
  state->spare_calls.pop_back();
  return *call;
}

void give_back(Call& call) {
  call.operation.clear();
  call.form = {};
  call.action = {};
  call.requests.clear();
  call.message = {};
  call.synchronization = {};
  call.synchronized_rank.reset();
  call.window_memory.reset();
  call.completes_nothing = call.is_probe = call.is_finalize = call.has_succeeded = false;
  call.status.reset();
  call.new_request = nullptr;
  call.new_objects.clear();
  state->spare_calls.push_back(&call);
}

void keep_track_of_persistent(const Call& call) {
  if (call.form == coll::Form::persistent && call.new_request != nullptr)
    state->persistent[call.new_request] = call.operation;
  if (call.action != RequestAction::free) return;
  for (const Ref<p2p::Request>& request : call.requests) state->persistent.erase(request.get());
}

}  // namespace

void Call::for_each_start(FunctionRef<void(const Operation&, p2p::Request*)> visit) const {
  if (operation.kind != Operation::Kind::none && form != coll::Form::persistent) visit(operation, new_request);
  if (action != RequestAction::start) return;
  for (const Ref<p2p::Request>& request : requests) {
    if (const auto found = state->persistent.find(request.get()); found != state->persistent.end())
      visit(found->second, request.get());
  }
}

void Call::for_each_completion(FunctionRef<void(p2p::Request&)> visit) const {
  if (action != RequestAction::wait && action != RequestAction::test) return;
  for (const Ref<p2p::Request>& request : requests) {
    if (request->handle() == 0 || !request->active) visit(*request);
  }
}

CallScope::CallScope(Caller caller) : call_(take_call()) {
  call_.function = current_call;
  call_.site = find_site(caller.return_address, current_call);
  call_.stack_pointer = caller.stack_pointer;
  call_.outer = std::exchange(innermost, &call_);
}

void CallScope::begin() {
  if (call_.operation.kind == Operation::Kind::collective)
    call_.operation.number = ++call_.operation.communicator->watched_collectives;
  for (; begun_ < state->observers.size(); ++begun_) state->observers[begun_]->begin(call_);
}

void CallScope::succeed() { call_.has_succeeded = true; }

CallScope::~CallScope() try {
  while (begun_ > 0) state->observers[--begun_]->end(call_);
  keep_track_of_persistent(call_);
  const bool was_refused = !call_.has_succeeded && call_.form != coll::Form::blocking;
  if (was_refused && call_.operation.kind == Operation::Kind::collective)
    --call_.operation.communicator->watched_collectives;
  innermost = call_.outer;
  give_back(call_);
} catch (const std::bad_alloc&) {
  p2p::abort_for_memory();
}

void add_observer(Observer& observer) {
  if (state == nullptr) state = new State;
  state->observers.push_back(&observer);
  is_on = true;
}

Call* innermost_call() { return innermost; }

}  // namespace mpid::watch
