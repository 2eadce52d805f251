// Waiting for requests, and testing them.
#include <memory>
#include <type_traits>
#include <utility>

#include "libmpi/abi/abi.hpp"

namespace mpid::bindings {
namespace {

// Null for a request that is null or inactive, and so has nothing to complete.
p2p::Request* active_request(MPI_Request handle) {
  if (handle == MPI_REQUEST_NULL) return nullptr;
  p2p::Request& request = checked<p2p::Request>(handle);
  return request.active ? &request : nullptr;
}

// Programs call MPI_Test just to advance other operations, so even a test whose answer is known makes progress.
void progress_for_test(bool has_answer) { has_answer ? void(p2p::progress()) : p2p::progress_politely(); }

void write_empty_status(MPI_Status* status) {
  write_status(status, {});
  if (status != MPI_STATUS_IGNORE && status != nullptr) status->MPI_ERROR = MPI_SUCCESS;
}

// Writes the status of a completed request. Unless `handle` is null, it also frees or deactivates the request. A failed
// request is passed to `on_error`.
[[gnu::always_inline]] inline void report(p2p::Request& done, MPI_Request* handle, MPI_Status* status,
                                          const auto& on_error) {
  if (!done.done()) [[unlikely]]
    return on_error(done);  // it is stalled
  const Ref<p2p::Request> request = done;
  request->before_report();
  write_status(status, request->status);
  if (handle != nullptr && request->persistent) {
    request->active = false;
  } else if (handle != nullptr) {
    request->before_free();
    free_handle(*request, handle);
  }
  if (request->status.error != ErrorCode::success) [[unlikely]]
    on_error(*request);
}

void report_or_throw(p2p::Request& request, MPI_Request* handle, MPI_Status* status) {
  report(request, handle, status, [](const p2p::Request& failed) { throw failed.error(); });
}

// The array of requests of one call. For MPI_Request_get_status_* the handles are const, and no request is freed.
template <class Handle>
class Requests {
 public:
  Requests(int count, Handle* handles) : count_(count), handles_(handles) {
    if (count < 0) fail(ErrorCode::count, "the number of requests, {}, is negative", count);
    if (count > 0) required(handles, "array_of_requests");
    for (int i = 0; i < count; ++i) any_active_ |= active_request(handles[i]) != nullptr;
  }

  void wait_for_any() const {
    const auto explain = [this](p2p::Needs& needs) {
      needs.only_one = needs.revocable = true;
      for (int i = 0; i < count_; ++i) {
        if (const p2p::Request* request = at(i)) request->explain(needs);
      }
    };
    if (any_active_ && first(true) == count_) p2p::wait_until([this] { return first(true) < count_; }, explain);
  }

  bool test_all() const {
    progress_for_test(first(false) == count_);
    return first(false) == count_;
  }
  bool test_any() const {
    progress_for_test(!any_active_ || first(true) < count_);
    return !any_active_ || first(true) < count_;
  }

  bool first_is_stalled() const { return p2p::Request::interruptions != 0 && any_active_ && !at(first(true))->done(); }

  // Each is reported as soon as it is done, while the later ones are still under way.
  [[gnu::flatten]] void wait_and_report_all(MPI_Status* statuses) {
    for (int i = 0; i < count_; ++i) report_one_of_many(i, statuses, i);
    if (failure_) throw_in_status();
  }

  void report_any(int& index, MPI_Status* status) {
    index = any_active_ ? first(true) : MPI_UNDEFINED;
    any_active_ ? report_or_throw(*at(index), handle_to_end(index), status) : write_empty_status(status);
  }

  void report_some(int& outcount, int* indices, MPI_Status* statuses) {
    outcount = any_active_ ? 0 : MPI_UNDEFINED;
    if (any_active_) required(indices, "array_of_indices");
    for (int i = 0; i < count_; ++i) {
      if (const p2p::Request* request = at(i); request == nullptr || !request->ends_wait()) continue;
      indices[outcount] = i;
      report_one_of_many(i, statuses, outcount++);
    }
    if (failure_) throw_in_status();
  }

 private:
  p2p::Request* at(int index) const {
    auto* request = object_of<p2p::Request>(handles_[index]);
    return request != nullptr && request->active ? request : nullptr;
  }

  // The index of the first active request whose ends_wait() equals `done`; if there is none, the count.
  int first(bool done) const {
    for (int i = 0; i < count_; ++i) {
      if (const p2p::Request* request = at(i); request != nullptr && request->ends_wait() == done) return i;
    }
    return count_;
  }

  MPI_Request* handle_to_end([[maybe_unused]] int index) const {
    if constexpr (std::is_const_v<Handle>) {
      return nullptr;
    } else {
      return &handles_[index];
    }
  }

  // The statuses get their MPI_ERROR only if one of the requests has failed.
  void report_one_of_many(int index, MPI_Status* statuses, int position) {
    const bool wanted = statuses != MPI_STATUSES_IGNORE && statuses != nullptr;
    MPI_Status* status = wanted ? &statuses[position] : MPI_STATUS_IGNORE;
    p2p::Request* request = at(index);
    if (request == nullptr) return write_empty_status(status);
    if (!request->done() && !await(*request)) [[unlikely]]
      return leave_pending(index, wanted ? statuses : nullptr, position);
    if (wanted && failure_) status->MPI_ERROR = MPI_SUCCESS;
    report(*request, handle_to_end(index), status,
           [&](const p2p::Request& failed) { note_failure(failed, index, wanted ? statuses : nullptr, position); });
  }

  // Returns false if another request has met a lost process. This one's partner may then be waiting for a revocation.
  bool await(const p2p::Request& request) {
    if (p2p::Request::interruptions == interruptions_seen_ && !is_interrupted_) request.wait_for_any_interruption();
    return request.done() || await_unless_interrupted(request);
  }

  [[gnu::noinline]] bool await_unless_interrupted(const p2p::Request& request) {
    const auto is_over = [&] {
      if (std::exchange(interruptions_seen_, p2p::Request::interruptions) != p2p::Request::interruptions) {
        for (int i = 0; i < count_; ++i) {
          const p2p::Request* each = at(i);
          is_interrupted_ |= each != nullptr && (each->is_stalled() || is_failure(each->status.error));
        }
      }
      return is_interrupted_ || request.ends_wait();
    };
    while (!is_over()) request.wait_for_any_interruption();
    return request.ends_wait();
  }

  // After a revocation all requests end by themselves.
  static bool is_failure(ErrorCode code) {
    return code == ErrorCode::proc_failed || code == ErrorCode::proc_failed_pending;
  }

  [[gnu::noinline]] void leave_pending(int index, MPI_Status* statuses, int position) {
    note_error({ErrorCode::pending, "it has not been waited for, since another has failed", at(index)->owner}, index,
               statuses, position);
  }

  [[gnu::noinline]] void note_failure(const p2p::Request& failed, int index, MPI_Status* statuses, int position) {
    note_error(failed.error(), index, statuses, position);
  }

  void note_error(const MpiError& error, int index, MPI_Status* statuses, int position) {
    is_interrupted_ |= is_failure(error.code);
    if (statuses != nullptr) statuses[position].MPI_ERROR = abi_error(error.code);
    for (int i = 0; !failure_ && statuses != nullptr && i < position; ++i) statuses[i].MPI_ERROR = MPI_SUCCESS;
    if (failure_ && failure_->code != ErrorCode::pending) return;
    failure_ = std::make_unique<MpiError>(error);
    failure_->cause = fmt::format("request {}: {}", index, failure_->cause);
  }

  [[noreturn, gnu::noinline]] void throw_in_status() const {
    failure_->is_in_status = true;
    throw MpiError{*failure_};
  }

  int count_;
  Handle* handles_;
  bool any_active_ = false;
  bool is_interrupted_ = false;
  std::uint64_t interruptions_seen_ = 0;
  std::unique_ptr<MpiError> failure_;
};

void mpi_wait(MPI_Request* handle, MPI_Status* status) {
  p2p::Request* request = active_request(required(handle, "request"));
  if (request == nullptr) return write_empty_status(status);
  request->wait();
  report_or_throw(*request, handle, status);
}

void mpi_waitall(int count, MPI_Request* handles, MPI_Status* statuses) {
  Requests{count, handles}.wait_and_report_all(statuses);
  if (statuses == MPI_STATUSES_IGNORE || statuses == nullptr) return;
  // The standard leaves these alone on success, but Open MPI and MPICH both set them, and programs read them.
  for (int i = 0; i < count; ++i) statuses[i].MPI_ERROR = MPI_SUCCESS;
}

void mpi_waitany(int count, MPI_Request* handles, int* index, MPI_Status* status) {
  Requests requests{count, handles};
  required(index, "index");
  requests.wait_for_any();
  requests.report_any(*index, status);
}

void mpi_waitsome(int count, MPI_Request* handles, int* outcount, int* indices, MPI_Status* statuses) {
  Requests requests{count, handles};
  required(outcount, "outcount");
  p2p::progress();
  requests.wait_for_any();
  requests.report_some(*outcount, indices, statuses);
}

void test_all(int count, auto* handles, int* flag, MPI_Status* statuses) {
  Requests requests{count, handles};
  store(flag, requests.test_all(), "flag");
  if (*flag != 0) requests.wait_and_report_all(statuses);
}

void test_any(int count, auto* handles, int* index, int* flag, MPI_Status* status) {
  Requests requests{count, handles};
  store(index, MPI_UNDEFINED, "index");
  store(flag, requests.test_any(), "flag");
  if (*flag == 0) return;
  *flag = requests.first_is_stalled() ? 0 : 1;
  requests.report_any(*index, status);
}

void test_some(int count, auto* handles, int* outcount, int* indices, MPI_Status* statuses) {
  Requests requests{count, handles};
  p2p::progress_politely();
  requests.report_some(required(outcount, "outcount"), indices, statuses);
}

void mpi_test(MPI_Request* handle, int* flag, MPI_Status* status) {
  int index = 0;
  test_any(1, &required(handle, "request"), &index, flag, status);
}

void mpi_testall(int count, MPI_Request* handles, int* flag, MPI_Status* statuses) {
  test_all(count, handles, flag, statuses);
}

void mpi_testany(int count, MPI_Request* handles, int* index, int* flag, MPI_Status* status) {
  test_any(count, handles, index, flag, status);
}

void mpi_testsome(int count, MPI_Request* handles, int* outcount, int* indices, MPI_Status* statuses) {
  test_some(count, handles, outcount, indices, statuses);
}

void mpi_request_get_status(MPI_Request handle, int* flag, MPI_Status* status) {
  int index = 0;
  test_any(1, &std::as_const(handle), &index, flag, status);
}

void mpi_request_get_status_all(int count, const MPI_Request* handles, int* flag, MPI_Status* statuses) {
  test_all(count, handles, flag, statuses);
}

void mpi_request_get_status_any(int count, const MPI_Request* handles, int* index, int* flag, MPI_Status* status) {
  test_any(count, handles, index, flag, status);
}

void mpi_request_get_status_some(int count, const MPI_Request* handles, int* outcount, int* indices,
                                 MPI_Status* statuses) {
  test_some(count, handles, outcount, indices, statuses);
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/completion.inc"
