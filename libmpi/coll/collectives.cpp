#include "libmpi/coll/collectives.hpp"

#include "libmpi/coll/plans.hpp"
#include "libmpi/coll/run.hpp"

namespace mpid {
namespace {

template <class Plan, class... Args>
void run(Communicator& communicator, Collective collective, Plan plan, const Args&... args) {
  run_collective(Schedule::make(communicator, Form::blocking), collective, plan, args...);
}

template <class Plan, class... Args>
Ref<Request> start(Communicator& communicator, Collective collective, Plan plan, const Args&... args) {
  return run_collective(Schedule::make(communicator, Form::nonblocking), collective, plan, args...);
}

Blocks listed(std::span<const Buffer> buffers) { return {.listed = buffers.data()}; }

void plan_integer_allreduce(Schedule& schedule, std::span<std::int64_t> values, Combine combine) {
  constexpr OpId operations[] = {OpId::sum, OpId::min, OpId::max};
  schedule.set_reduction({predefined_op(operations[static_cast<int>(combine)]), predefined_type(TypeId::int64)});
  std::byte* place = std::as_writable_bytes(values).data();
  plan_allreduce(schedule, {place, place, std::ssize(values)});
}

}  // namespace

void barrier(Communicator& communicator) { run(communicator, Collective::own_barrier, plan_barrier); }

void broadcast(Communicator& communicator, const Buffer& data, int root) {
  run(communicator, Collective::own_broadcast, plan_broadcast, data, root);
}

void gather(Communicator& communicator, const Buffer& mine, void* all, int root) {
  run(communicator, Collective::own_gather, plan_gather, mine, Blocks::in_a_row(all, mine.bytes), root);
}

void allgather(Communicator& communicator, const Buffer& mine, void* all) {
  run(communicator, Collective::own_allgather, plan_allgather, mine, Blocks::in_a_row(all, mine.bytes));
}

void allgatherv(Communicator& communicator, const Buffer& mine, std::span<const Buffer> all) {
  run(communicator, Collective::own_allgather, plan_allgather, mine, listed(all));
}

void alltoall(Communicator& communicator, const void* out, void* in, std::uint64_t block_bytes) {
  run(communicator, Collective::own_alltoall, plan_alltoall, Blocks::in_a_row(out, block_bytes),
      Blocks::in_a_row(in, block_bytes));
}

void alltoallv(Communicator& communicator, std::span<const Buffer> out, std::span<const Buffer> in) {
  run(communicator, Collective::own_alltoall, plan_alltoall, listed(out), listed(in));
}

void allreduce(Communicator& communicator, std::span<std::int64_t> values, Combine combine) {
  run(communicator, Collective::own_allreduce, plan_integer_allreduce, values, combine);
}

Ref<Request> start_barrier(Communicator& communicator) {
  return start(communicator, Collective::own_barrier, plan_barrier);
}

Ref<Request> start_broadcast(Communicator& communicator, const Buffer& data, int root) {
  return start(communicator, Collective::own_broadcast, plan_broadcast, data, root);
}

Ref<Request> start_allgather(Communicator& communicator, const Buffer& mine, void* all) {
  return start(communicator, Collective::own_allgather, plan_allgather, mine, Blocks::in_a_row(all, mine.bytes));
}

Ref<Request> start_alltoall(Communicator& communicator, const void* out, void* in, std::uint64_t block_bytes) {
  return start(communicator, Collective::own_alltoall, plan_alltoall, Blocks::in_a_row(out, block_bytes),
               Blocks::in_a_row(in, block_bytes));
}

Ref<Request> start_alltoallv(Communicator& communicator, std::span<const Buffer> out, std::span<const Buffer> in) {
  return start(communicator, Collective::own_alltoall, plan_alltoall, listed(out), listed(in));
}

Ref<Request> start_allreduce(Communicator& communicator, std::span<std::int64_t> values, Combine combine) {
  return start(communicator, Collective::own_allreduce, plan_integer_allreduce, values, combine);
}

}  // namespace mpid
