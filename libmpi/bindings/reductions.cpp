// The collectives that combine data.
#include "libmpi/bindings/collective_call.hpp"
#include "libmpi/coll/gpu_buffers.hpp"

namespace mpid::bindings {
namespace {

struct UserReduction {
  const void* input;
  void* output;
  MPI_Datatype type;
  MPI_Op op;
};

// The numbers of items in this rank's input and output.
struct Amounts {
  Count input;
  Count output;
};

// Without `has_result` the output is left as it is.
coll::Items checked_items(const CollectiveCall& call, const UserReduction& user, Amounts amounts,
                          bool has_result = true) {
  const datatype::Datatype& type = call.type(user.type);
  const op::Op& op = checked<op::Op>(user.op);
  const coll::Reduction reduction(op, type);
  if (reduction.kernel == nullptr || op.id() >= op::OpId::replace) op.check_reduces(type);
  refuse_arithmetic_on_bytes(op, user.type);
  call.schedule().keep(op);
  call.schedule().set_reduction(reduction);

  const bool in_place = call.in_place(user.input);
  const void* input = in_place ? user.output : user.input;
  const Buffer given = checked_buffer(input, amounts.input, type);
  const Buffer received = checked_buffer(user.output, amounts.output, type);
  if (!in_place) check_aliasing(given, received);
  const auto* in = static_cast<const std::byte*>(input);
  auto* out = static_cast<std::byte*>(user.output);
  if (!given.is_on_gpu() && !received.is_on_gpu()) [[likely]]
    return {in, out, amounts.input};
  return coll::place_items(call.schedule(), {in, out, amounts.input}, has_result ? amounts.output : 0);
}

void reduce(CollectiveCall call, UserReduction user, Count count, int root) {
  root = call.checked_root(root);
  if (root == p2p::no_process) return call.run(coll::Collective::reduce, coll::plan_reduce, coll::Items{}, root);
  if (root == p2p::root_process) user.input = nullptr;
  if (!call.is_root(root) && user.input == MPI_IN_PLACE && count != 0) {
    fail(ErrorCode::buffer, "only the root may give MPI_IN_PLACE");
  }
  coll::Items items =
      checked_items(call, user, {root == p2p::root_process ? 0 : count, call.is_root(root) ? count : 0});
  items.count = count;
  call.run(coll::Collective::reduce, coll::plan_reduce, items, root);
}

void allreduce(CollectiveCall call, const UserReduction& user, Count count) {
  call.run(coll::Collective::allreduce, coll::plan_allreduce, checked_items(call, user, {count, count}));
}

void reduce_scatter(CollectiveCall call, coll::Collective collective, const UserReduction& user,
                    FunctionRef<Count(int)> count_of) {
  const int size = call.communicator().size();
  const std::span<Count> starts{call.schedule().scratch().take_array<Count>(size + 1), std::size_t(size) + 1};
  starts[0] = 0;
  for (int rank = 0; rank < size; ++rank) {
    const Count count = count_of(rank);
    if (count < 0) fail(ErrorCode::count, "the count {} for rank {} is negative", count, rank);
    if (__builtin_add_overflow(starts[rank], count, &starts[rank + 1])) {
      fail(ErrorCode::count, "the counts add up to more than memory can hold");
    }
  }
  call.run(collective, coll::plan_reduce_scatter,
           checked_items(call, user, {starts[size], count_of(call.communicator().rank())}), starts);
}

void require_intra(const CollectiveCall& call) {
  if (call.communicator().is_inter()) fail(ErrorCode::comm, "a scan needs an intra-communicator");
}

void scan(CollectiveCall call, const UserReduction& user, Count count) {
  require_intra(call);
  call.run(coll::Collective::scan, coll::plan_scan, checked_items(call, user, {count, count}));
}

// Rank 0 gets no result, so it needs no output buffer.
void exclusive_scan(CollectiveCall call, const UserReduction& user, Count count) {
  require_intra(call);
  const bool is_first = call.communicator().rank() == 0;
  call.run(coll::Collective::exscan, coll::plan_exclusive_scan,
           checked_items(call, user, {count, is_first && user.output == nullptr ? 0 : count}, !is_first));
}

void mpi_reduce(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op, int root,
                MPI_Comm comm) {
  reduce(comm, {sendbuf, recvbuf, type, op}, count, root);
}

void mpi_ireduce(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op, int root,
                 MPI_Comm comm, MPI_Request* request) {
  reduce({comm, request}, {sendbuf, recvbuf, type, op}, count, root);
}

void mpi_reduce_init(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op, int root,
                     MPI_Comm comm, MPI_Info info, MPI_Request* request) {
  reduce({comm, info, request}, {sendbuf, recvbuf, type, op}, count, root);
}

void mpi_allreduce(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  allreduce(comm, {sendbuf, recvbuf, type, op}, count);
}

void mpi_iallreduce(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                    MPI_Request* request) {
  allreduce({comm, request}, {sendbuf, recvbuf, type, op}, count);
}

void mpi_allreduce_init(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op,
                        MPI_Comm comm, MPI_Info info, MPI_Request* request) {
  allreduce({comm, info, request}, {sendbuf, recvbuf, type, op}, count);
}

void mpi_reduce_scatter(const void* sendbuf, void* recvbuf, IntegerArray counts, MPI_Datatype type, MPI_Op op,
                        MPI_Comm comm) {
  reduce_scatter(comm, coll::Collective::reduce_scatter, {sendbuf, recvbuf, type, op},
                 [&](int rank) { return counts[rank]; });
}

void mpi_ireduce_scatter(const void* sendbuf, void* recvbuf, IntegerArray counts, MPI_Datatype type, MPI_Op op,
                         MPI_Comm comm, MPI_Request* request) {
  reduce_scatter({comm, request}, coll::Collective::reduce_scatter, {sendbuf, recvbuf, type, op},
                 [&](int rank) { return counts[rank]; });
}

void mpi_reduce_scatter_init(const void* sendbuf, void* recvbuf, IntegerArray counts, MPI_Datatype type, MPI_Op op,
                             MPI_Comm comm, MPI_Info info, MPI_Request* request) {
  reduce_scatter({comm, info, request}, coll::Collective::reduce_scatter, {sendbuf, recvbuf, type, op},
                 [&](int rank) { return counts[rank]; });
}

void mpi_reduce_scatter_block(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op,
                              MPI_Comm comm) {
  reduce_scatter(comm, coll::Collective::reduce_scatter_block, {sendbuf, recvbuf, type, op},
                 [&](int) { return count; });
}

void mpi_ireduce_scatter_block(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op,
                               MPI_Comm comm, MPI_Request* request) {
  reduce_scatter({comm, request}, coll::Collective::reduce_scatter_block, {sendbuf, recvbuf, type, op},
                 [&](int) { return count; });
}

void mpi_reduce_scatter_block_init(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op,
                                   MPI_Comm comm, MPI_Info info, MPI_Request* request) {
  reduce_scatter({comm, info, request}, coll::Collective::reduce_scatter_block, {sendbuf, recvbuf, type, op},
                 [&](int) { return count; });
}

void mpi_scan(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  scan(comm, {sendbuf, recvbuf, type, op}, count);
}

void mpi_iscan(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
               MPI_Request* request) {
  scan({comm, request}, {sendbuf, recvbuf, type, op}, count);
}

void mpi_scan_init(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                   MPI_Info info, MPI_Request* request) {
  scan({comm, info, request}, {sendbuf, recvbuf, type, op}, count);
}

void mpi_exscan(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  exclusive_scan(comm, {sendbuf, recvbuf, type, op}, count);
}

void mpi_iexscan(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                 MPI_Request* request) {
  exclusive_scan({comm, request}, {sendbuf, recvbuf, type, op}, count);
}

void mpi_exscan_init(const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                     MPI_Info info, MPI_Request* request) {
  exclusive_scan({comm, info, request}, {sendbuf, recvbuf, type, op}, count);
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/reductions.inc"
