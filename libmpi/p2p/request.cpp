#include "libmpi/p2p/request.hpp"

namespace mpid::p2p {
namespace {

// Owns a request that nobody waits for, until it is done.
class FreedRequest final : public Task {
 public:
  FreedRequest(Ref<Request> kept, bool is_users) : request(std::move(kept)), is_users(is_users) {
    calls_program = is_users;
    request->watcher = this;
    all.push_back(*this);
  }

  const Ref<Request> request;
  const bool is_users;
  Link<FreedRequest> link;
  static inline constinit List<FreedRequest, &FreedRequest::link> all;

 private:
  void run() override {
    all.remove(*this);
    request->watcher = nullptr;
    request->before_free();
    delete this;
  }
};

void keep_until_done(Ref<Request> request, bool is_users) {
  if (request->done()) return request->before_free();
  new FreedRequest{std::move(request), is_users};  // NOLINT(bugprone-unused-raii): it deletes itself
}

}  // namespace

void Request::complete_with_error(ErrorCode code, std::string cause) {
  status.error = code;
  cause_ = std::make_unique<std::string>(std::move(cause));
  complete();
}

bool Request::attempt(FunctionRef<void()> work) try {
  work();
  return true;
} catch (const MpiError& error) {
  status.error = error.code;
  cause_ = std::make_unique<std::string>(error.cause);
  return false;
}

const char* cause_of_interruption(ErrorCode code) {
  if (code == ErrorCode::revoked) return "the call was interrupted";
  return code == ErrorCode::proc_failed ? "the call needs a process that is lost"
                                        : "acknowledge the failure to wait on";
}

void Request::interrupt(ErrorCode code) {
  ++interruptions;
  complete_with_error(code, cause_of_interruption(code));
}

void Request::spoil() {
  ++interruptions;
  complete_with_error(ErrorCode::other, cause_of_spoiled_data);
}

void Request::set_stalled(bool is_stalled) {
  if (std::exchange(state_, is_stalled ? State::stalled : State::under_way) == State::stalled || !is_stalled) return;
  ++interruptions;
  if (watcher != nullptr) watcher->schedule();
}

MpiError Request::error() const {
  if (!done()) return {ErrorCode::proc_failed_pending, cause_of_interruption(ErrorCode::proc_failed_pending), owner};
  return {status.error, cause_ ? *cause_ : "the request has failed", owner};
}

void Request::cancel() { throw MpiError{ErrorCode::request, "this kind of request cannot be cancelled", owner}; }

void release_when_done(Ref<Request> request) { keep_until_done(std::move(request), false); }
void free_when_done(Ref<Request> request) { keep_until_done(std::move(request), true); }

std::vector<Ref<Request>> freed_requests() {
  std::vector<Ref<Request>> requests;
  for (const FreedRequest* freed = FreedRequest::all.first(); freed != nullptr;
       freed = FreedRequest::all.after(*freed)) {
    if (freed->is_users && !freed->request->done()) requests.push_back(freed->request);
  }
  return requests;
}

}  // namespace mpid::p2p
