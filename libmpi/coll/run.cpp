#include "libmpi/coll/run.hpp"

#include <new>

#include "libmpi/p2p/job.hpp"
#include "libmpi/support/pooled.hpp"

namespace mpid::coll {
namespace {

constinit std::size_t requests = 0;

class CollectiveRequest final : public p2p::Request, private p2p::Task, public Pooled<CollectiveRequest> {
 public:
  explicit CollectiveRequest(Schedule::Pointer steps) : steps_(std::move(steps)) {
    owner = Ref<Object>(steps_->communicator());
    calls_program = steps_->calls_program();
    ++requests;
  }
  ~CollectiveRequest() override { --requests; }

  void explain(p2p::Needs& needs) const override { steps_->explain(needs); }

  void start() override {
    for (const std::unique_ptr<Staging>& staging : stagings_) staging->before_start();
    steps_->rewind(*this);
    run();
  }

  void add(std::unique_ptr<Staging> staging) {
    if (done() && !persistent) staging->after_end();
    stagings_.push_back(std::move(staging));
  }

 private:
  void run() override {
    // A user's operation that runs inside advance() may make progress, which would re-enter here.
    if (done() || advancing_) return;
    advancing_ = true;
    const bool finished = advance();
    advancing_ = false;
    if (!finished) return;
    for (const std::unique_ptr<Staging>& staging : stagings_) staging->after_end();
    if (const std::optional<MpiError>& error = steps_->error()) return complete_with_error(error->code, error->cause);
    complete();
  }

  bool advance() {
    try {
      return steps_->advance();
    } catch (const std::bad_alloc&) {
      p2p::abort_for_memory();
    }
  }

  std::vector<std::unique_ptr<Staging>> stagings_;
  Schedule::Pointer steps_;
  bool advancing_ = false;
};

}  // namespace

bool has_collective_requests() { return requests != 0; }

void add_staging(p2p::Request& request, std::unique_ptr<Staging> staging) {
  dynamic_cast<CollectiveRequest&>(request).add(std::move(staging));
}

Ref<p2p::Request> make_request(Schedule::Pointer schedule) {
  const Form form = schedule->form();
  Ref<p2p::Request> request = make_ref<CollectiveRequest>(std::move(schedule));
  if (form == Form::persistent) {
    request->make_persistent();
  } else {
    request->start();
  }
  return request;
}

}  // namespace mpid::coll
