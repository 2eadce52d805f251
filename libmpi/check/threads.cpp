#include "libmpi/check/threads.hpp"

#include "libmpi/check/finding.hpp"
#include "libmpi/support/engine_lock.hpp"

namespace mpid::check {
namespace {

using watch::Call;
using watch::Operation;

// Calls that only ask, such as MPI_Comm_rank, do no harm.
bool communicates(const Call& call) {
  return call.outer == nullptr &&
         (call.operation.kind != Operation::Kind::none || !call.requests.empty() || call.is_probe || call.is_finalize ||
          call.synchronization != watch::Synchronization::none);
}

// The communicator in whose order of collectives the call has a place. A rank that is alone needs no order.
const comm::Communicator* collective_of(const Call& call) {
  const comm::Communicator* communicator = call.operation.communicator.get();
  if (call.operation.kind != Operation::Kind::collective) return nullptr;
  return communicator->size() > 1 || communicator->is_inter() ? communicator : nullptr;
}

}  // namespace

bool Threads::is_limited() const { return limit_ != Limit::none && !engine_lock.is_shared(); }

void Threads::check_level(const Call& call) {
  if (limit_ == Limit::main_only && process_.is_other_thread()) {
    report("a thread other than the main one calls MPI, which needs MPI_Init_thread with MPI_THREAD_SERIALIZED or more",
           {mention(call.site, "")});
  }
  if (const std::int64_t other = only_site_.exchange(call.site); other >= 0) {
    report("two threads are in MPI at once, which needs MPI_THREAD_MULTIPLE",
           {mention(static_cast<watch::SiteIndex>(other), ""), mention(call.site, "")});
  }
}

void Threads::check_beside(const Call& call, const Call& other) const {
  if ((call.is_finalize || other.is_finalize) && !process_.has_sessions()) {
    report("one thread calls MPI_Finalize while another still communicates",
           {mention(other.site, ""), mention(call.site, "")});
  }
  if (collective_of(call) != nullptr && collective_of(call) == collective_of(other)) {
    const std::string on = describe(*call.operation.communicator);
    report("two threads are in collectives of one communicator at once",
           {mention(other.site, on), mention(call.site, on)});
  }
}

void Threads::begin(const Call& call) {
  if (!communicates(call)) return;
  if (is_limited()) {
    check_level(call);
  } else {
    for (const Call* other : under_way_) check_beside(call, *other);
    under_way_.push_back(&call);
  }
  if (call.is_finalize && process_.is_other_thread())
    report("MPI_Finalize is called by another thread than the one that initialized MPI", {mention(call.site, "")});
}

// The call may have changed whether the engine's lock is shared.
void Threads::end(const Call& call) {
  if (communicates(call) && std::erase(under_way_, &call) == 0) only_site_ = -1;
}

}  // namespace mpid::check
