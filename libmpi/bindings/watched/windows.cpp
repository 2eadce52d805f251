// The descriptions of one-sided calls.
#include "libmpi/bindings/watched/parts.hpp"

namespace mpid::bindings {
namespace {

using watch::Synchronization;
using Effect = watch::Target::Effect;

// Returns false for MPI_PROC_NULL.
bool aim(watch::Operation& operation, Effect effect, const WatchedCall::Target& target, MPI_Win win) {
  operation.window = checked<rma::Window>(win);
  if (target.rank == MPI_PROC_NULL) return false;
  if (target.rank < 0 || target.rank >= operation.window->communicator().size())
    fail(ErrorCode::rank, "there is no such target");
  datatype::Datatype& type = checked_datatype(target.type);
  if (checked_bytes(target.count, type) == 0) return false;
  operation.kind = watch::Operation::Kind::access;
  operation.target = {effect, target.rank, target.displacement, {.count = target.count, .type = type}};
  return true;
}

}  // namespace

void WatchedCall::create_window(const void* base, Count bytes, MPI_Comm comm) {
  collective(comm);
  call_.synchronization = Synchronization::create;
  if (base != nullptr && bytes > 0)
    call_.window_memory = {base, bytes, datatype::predefined_type(datatype::TypeId::byte), sent_part};
}

void WatchedCall::put(Data origin, const Target& target, MPI_Win win) {
  if (aim(call_.operation, Effect::write, target, win)) add_part(call_.operation, origin, sent_part);
}

void WatchedCall::get(Data origin, const Target& target, MPI_Win win) {
  if (aim(call_.operation, Effect::read, target, win)) add_part(call_.operation, origin, received_part);
}

void WatchedCall::accumulate(Data origin, Data result, const Target& target, MPI_Op op, MPI_Win win) {
  const bool only_reads = op == MPI_NO_OP;
  if (!aim(call_.operation, only_reads ? Effect::atomic_read : Effect::update, target, win)) return;
  if (!only_reads) add_part(call_.operation, origin, sent_part);
  if (result.count != 0) add_part(call_.operation, result, received_part);
}

void WatchedCall::synchronize(Synchronization synchronization, MPI_Win win) {
  call_.operation.window = checked<rma::Window>(win);
  call_.synchronization = synchronization;
}

void WatchedCall::fence(int assertions, MPI_Win win) {
  synchronize(Synchronization::fence, win);
  call_.completes_nothing = (assertions & MPI_MODE_NOPRECEDE) != 0;
}

void WatchedCall::start_epoch(MPI_Win win) { synchronize(Synchronization::start, win); }
void WatchedCall::complete_epoch(MPI_Win win) { synchronize(Synchronization::complete, win); }
void WatchedCall::wait_for_epoch(MPI_Win win) { synchronize(Synchronization::wait, win); }
void WatchedCall::lock(MPI_Win win) { synchronize(Synchronization::lock, win); }
void WatchedCall::free_window(const MPI_Win* win) { synchronize(Synchronization::free, required(win, "win")); }

void WatchedCall::flush(std::optional<int> rank, MPI_Win win) {
  synchronize(Synchronization::flush, win);
  call_.synchronized_rank = rank;
}

}  // namespace mpid::bindings
