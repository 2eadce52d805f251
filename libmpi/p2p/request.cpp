#include "libmpi/p2p/request.hpp"

namespace mpid {
namespace {

class Keeper final : public Task {
 public:
  explicit Keeper(Ref<Request> request) : request_(std::move(request)) { request_->watcher = this; }

 private:
  void run() override {
    request_->watcher = nullptr;
    request_->before_free();
    delete this;
  }

  Ref<Request> request_;
};

}  // namespace

void Request::complete_with_error(ErrorCode code, std::string cause) {
  status.error = code;
  cause_ = std::make_unique<std::string>(std::move(cause));
  complete();
}

MpiError Request::error() const { return {status.error, cause_ ? *cause_ : "the request has failed", owner}; }

void Request::cancel() { throw MpiError{ErrorCode::request, "this kind of request cannot be cancelled", owner}; }

void release_when_done(Ref<Request> request) {
  if (request->done()) return request->before_free();
  new Keeper{std::move(request)};  // NOLINT(bugprone-unused-raii): it deletes itself
}

}  // namespace mpid
