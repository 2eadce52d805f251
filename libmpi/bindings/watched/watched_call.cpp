#include <climits>

#include "libmpi/abi/fortran_support.hpp"
#include "libmpi/bindings/watched/parts.hpp"

constinit thread_local const void* MPIX_Fortran_caller = nullptr;

namespace mpid::bindings {

using watch::Operation;
using watch::RequestAction;

WatchedCall::WatchedCall(watch::Caller caller, coll::Form form)
    : CallScope({MPIX_Fortran_caller != nullptr ? MPIX_Fortran_caller : caller.return_address, caller.stack_pointer}) {
  call_.form = form;
}

// A call that fails, or finds nothing, may leave the status as it is.
void WatchedCall::report_to(MPI_Status*& status) {
  if (status == MPI_STATUS_IGNORE || status == nullptr) status = &(own_status_ = {});
  status_ = status;
  source_before_ = std::exchange(status->MPI_SOURCE, INT_MIN);
}

WatchedCall::~WatchedCall() {
  if (status_ == nullptr) return;
  if (status_->MPI_SOURCE != INT_MIN) call_.status = read_status(*status_);
  if (status_->MPI_SOURCE == INT_MIN) status_->MPI_SOURCE = source_before_;
}

void WatchedCall::describe(FunctionRef<void()> description) try { description(); } catch (const MpiError&) {
  call_.operation.clear();
  call_.message = {};
  call_.window_memory.reset();
}

void WatchedCall::reads(Data data) {
  call_.operation.kind = Operation::Kind::local;
  add_part(call_.operation, data, sent_part);
}

void WatchedCall::writes(Data data) {
  call_.operation.kind = Operation::Kind::local;
  add_part(call_.operation, data, received_part);
}

void WatchedCall::file() { call_.operation.kind = Operation::Kind::file; }

void WatchedCall::finalize() {
  call_.is_finalize = true;
  call_.operation.communicator = comm::world_communicator();
}

void WatchedCall::act_on(RequestAction action, int count, const MPI_Request* requests) {
  call_.action = action;
  const bool needs_active = action != RequestAction::start && action != RequestAction::free;
  for (int index = 0; requests != nullptr && index < count; ++index) {
    auto* request = object_of<p2p::Request>(requests[index]);
    if (request != nullptr && (request->active || !needs_active)) call_.requests.emplace_back(request);
  }
}

void WatchedCall::starts(int count, const MPI_Request* requests) { act_on(RequestAction::start, count, requests); }
void WatchedCall::waits(int count, const MPI_Request* requests) { act_on(RequestAction::wait, count, requests); }
void WatchedCall::tests(int count, const MPI_Request* requests) { act_on(RequestAction::test, count, requests); }
void WatchedCall::inspects(int count, const MPI_Request* requests) { act_on(RequestAction::inspect, count, requests); }
void WatchedCall::cancels(const MPI_Request* request) { act_on(RequestAction::cancel, 1, request); }
void WatchedCall::frees(const MPI_Request* request) { act_on(RequestAction::free, 1, request); }

void WatchedCall::made_at(ObjectKind kind, std::uintptr_t index) {
  Object* object = handles.find(kind, index);
  if (object == nullptr) return;
  call_.new_objects.push_back(object);
  if (kind == ObjectKind::request) call_.new_request = static_cast<p2p::Request*>(object);
}

}  // namespace mpid::bindings
