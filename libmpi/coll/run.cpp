#include "libmpi/coll/run.hpp"

#include <new>

#include "libmpi/p2p/job.hpp"

namespace mpid {
namespace {

constinit std::size_t requests = 0;

class CollectiveRequest final : public Request, private Task {
 public:
  explicit CollectiveRequest(Schedule::Pointer steps) : steps_(std::move(steps)) {
    owner = Ref<Object>(steps_->communicator());
    ++requests;
  }
  ~CollectiveRequest() override { --requests; }

  void explain(Needs& needs) const override { steps_->explain(needs); }

  void start() override {
    steps_->rewind(*this);
    run();
  }

 private:
  void run() override {
    // While start() is in a user's operation, progress may get here too.
    if (done() || advancing_) return;
    advancing_ = true;
    const bool finished = advance();
    advancing_ = false;
    if (!finished) return;
    if (const std::optional<MpiError>& error = steps_->error()) return complete_with_error(error->code, error->cause);
    complete();
  }

  bool advance() {
    try {
      return steps_->advance();
    } catch (const std::bad_alloc&) {
      abort_for_memory();
    }
  }

  Schedule::Pointer steps_;
  bool advancing_ = false;
};

}  // namespace

bool has_collective_requests() { return requests != 0; }

Ref<Request> make_collective_request(Schedule::Pointer schedule) {
  const Form form = schedule->form();
  Ref<Request> request = make_ref<CollectiveRequest>(std::move(schedule));
  if (form == Form::persistent) {
    request->make_persistent();
  } else {
    request->start();
  }
  return request;
}

}  // namespace mpid
