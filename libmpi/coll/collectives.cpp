#include "libmpi/coll/collectives.hpp"

#include "libmpi/coll/plans.hpp"
#include "libmpi/coll/run.hpp"

namespace mpid::coll {
namespace {

template <class Plan, class... Args>
void run(comm::Communicator& communicator, Collective collective, Plan plan, const Args&... args) {
  run_collective(Schedule::make(communicator, Form::blocking), collective, plan, args...);
}

template <class Plan, class... Args>
Ref<p2p::Request> start(comm::Communicator& communicator, Collective collective, Plan plan, const Args&... args) {
  return run_collective(Schedule::make(communicator, Form::nonblocking), collective, plan, args...);
}

Blocks listed(std::span<const Buffer> buffers) { return {.listed = buffers.data()}; }

void plan_integer_allreduce(Schedule& schedule, std::span<std::int64_t> values, Combine combine) {
  constexpr op::OpId operations[] = {op::OpId::sum, op::OpId::min, op::OpId::max};
  schedule.set_reduction(
      {op::predefined_op(operations[static_cast<int>(combine)]), datatype::predefined_type(datatype::TypeId::int64)});
  std::byte* data = std::as_writable_bytes(values).data();
  plan_allreduce(schedule, {data, data, std::ssize(values)});
}

void plan_conjunction(Schedule& schedule, Conjunction* conjunction) {
  static constexpr bool yes = true;
  schedule.set_reduction({op::predefined_op(op::OpId::bit_and), datatype::predefined_type(datatype::TypeId::int64)});
  plan_allreduce(schedule, {bytes_of(conjunction->own_bits).base, bytes_of(conjunction->all_bits).base, 1});
  schedule.await();
  schedule.copy(bytes_of(yes), bytes_of(conjunction->has_all_bits));
  if (conjunction->confirms) plan_barrier(schedule);
}

}  // namespace

void barrier(comm::Communicator& communicator) { run(communicator, Collective::internal_barrier, plan_barrier); }

void broadcast(comm::Communicator& communicator, const Buffer& data, int root) {
  run(communicator, Collective::internal_broadcast, plan_broadcast, data, root);
}

void gather(comm::Communicator& communicator, const Buffer& mine, void* all, int root) {
  run(communicator, Collective::internal_gather, plan_gather, mine, Blocks::contiguous(all, mine.bytes), root);
}

void allgather(comm::Communicator& communicator, const Buffer& mine, void* all) {
  run(communicator, Collective::internal_allgather, plan_allgather, mine, Blocks::contiguous(all, mine.bytes));
}

void allgatherv(comm::Communicator& communicator, const Buffer& mine, std::span<const Buffer> all) {
  run(communicator, Collective::internal_allgather, plan_allgather, mine, listed(all));
}

void alltoall(comm::Communicator& communicator, const void* out, void* in, std::uint64_t block_bytes) {
  run(communicator, Collective::internal_alltoall, plan_alltoall, Blocks::contiguous(out, block_bytes),
      Blocks::contiguous(in, block_bytes));
}

void alltoallv(comm::Communicator& communicator, std::span<const Buffer> out, std::span<const Buffer> in) {
  run(communicator, Collective::internal_alltoall, plan_alltoall, listed(out), listed(in));
}

void allreduce(comm::Communicator& communicator, std::span<std::int64_t> values, Combine combine) {
  run(communicator, Collective::internal_allreduce, plan_integer_allreduce, values, combine);
}

Ref<p2p::Request> start_barrier(comm::Communicator& communicator) {
  return start(communicator, Collective::internal_barrier, plan_barrier);
}

Ref<p2p::Request> start_broadcast(comm::Communicator& communicator, const Buffer& data, int root) {
  return start(communicator, Collective::internal_broadcast, plan_broadcast, data, root);
}

Ref<p2p::Request> start_alltoall(comm::Communicator& communicator, const void* out, void* in,
                                 std::uint64_t block_bytes) {
  return start(communicator, Collective::internal_alltoall, plan_alltoall, Blocks::contiguous(out, block_bytes),
               Blocks::contiguous(in, block_bytes));
}

Ref<p2p::Request> start_alltoallv(comm::Communicator& communicator, std::span<const Buffer> out,
                                  std::span<const Buffer> in) {
  return start(communicator, Collective::internal_alltoall, plan_alltoall, listed(out), listed(in));
}

Ref<p2p::Request> start_allreduce(comm::Communicator& communicator, std::span<std::int64_t> values, Combine combine) {
  return start(communicator, Collective::internal_allreduce, plan_integer_allreduce, values, combine);
}

void conjoin(comm::Communicator& communicator, Conjunction& conjunction) {
  run(communicator, Collective::internal_allreduce, plan_conjunction, &conjunction);
}

Ref<p2p::Request> start_conjoin(comm::Communicator& communicator, Conjunction& conjunction) {
  return start(communicator, Collective::internal_allreduce, plan_conjunction, &conjunction);
}

void skip_collectives(comm::Communicator& communicator) {
  comm::break_collectives(communicator, Placement::of(communicator).next_numbers());
}

}  // namespace mpid::coll
