// Starting, cancelling and freeing requests; and the requests that users define.
#include "libmpi/abi/abi.hpp"

namespace mpid::bindings {
namespace {

void mpi_start(MPI_Request* handle) {
  p2p::Request& request = checked<p2p::Request>(required(handle, "request"));
  if (!request.persistent) throw MpiError{ErrorCode::request, "the request is not persistent", request.owner};
  if (request.active) throw MpiError{ErrorCode::request, "the request is active: wait for it first", request.owner};
  request.reset();
  request.active = true;
  try {
    request.start();
    request.go_on_in_background();
  } catch (MpiError& error) {
    request.make_persistent();
    if (!error.origin) error.origin = request.owner;
    throw;
  }
}

void mpi_startall(int count, MPI_Request* handles) {
  if (count < 0) fail(ErrorCode::count, "the number of requests, {}, is negative", count);
  if (count > 0) required(handles, "array_of_requests");
  for (int i = 0; i < count; ++i) mpi_start(&handles[i]);
}

void mpi_cancel(MPI_Request* handle) {
  p2p::Request& request = checked<p2p::Request>(required(handle, "request"));
  if (request.active) request.cancel();
}

void mpi_request_free(MPI_Request* handle) {
  const Ref<p2p::Request> request = checked<p2p::Request>(required(handle, "request"));
  free_handle(*request, handle);
  p2p::free_when_done(request);
}

class GeneralizedRequest final : public p2p::Request {
 public:
  struct Callbacks {
    MPI_Grequest_query_function* query;
    MPI_Grequest_free_function* free;
    MPI_Grequest_cancel_function* cancel;
    void* state;
  };

  explicit GeneralizedRequest(const Callbacks& callbacks) : callbacks_(callbacks) {}

  void cancel() override {
    const ErrorCode code = call(callbacks_.cancel, done() ? 1 : 0);
    if (code != ErrorCode::success) fail(code, "the request's cancel function has failed");
  }

  void before_report() override {
    MPI_Status filled{};
    write_status(&filled, {});
    const ErrorCode code = call(callbacks_.query, &filled);
    status = read_status(filled);
    status.error = code;
  }

  void before_free() override {
    if (const ErrorCode code = call(callbacks_.free); code != ErrorCode::success) status.error = code;
  }

 private:
  ErrorCode call(auto* function, auto... arguments) const {
    if (function == nullptr) return ErrorCode::success;
    const Unlocked unlocked;
    return core_error(function(callbacks_.state, arguments...));
  }

  Callbacks callbacks_;
};

void mpi_grequest_start(MPI_Grequest_query_function* query, MPI_Grequest_free_function* free,
                        MPI_Grequest_cancel_function* cancel, void* state, MPI_Request* handle) {
  required(handle, "request");
  const auto request = make_ref<GeneralizedRequest>(GeneralizedRequest::Callbacks{query, free, cancel, state});
  *handle = new_handle<MPI_Request>(*request);
  handles.publish(*request);  // MPI_Grequest_complete may come after MPI_Request_free
}

void mpi_grequest_complete(MPI_Request handle) {
  const Ref<GeneralizedRequest> request = dynamic_cast<GeneralizedRequest*>(&checked<p2p::Request>(handle));
  if (!request) fail(ErrorCode::request, "the request is not from MPI_Grequest_start");
  if (request->done()) fail(ErrorCode::request, "the request is complete already");
  handles.withdraw(*request);
  request->complete();
  if (request->watcher != nullptr) p2p::progress();  // it was freed, so its free function is due
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/requests.inc"
