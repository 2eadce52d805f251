// The descriptions of collectives. Equal blocks are one part, and those of a `v` or `w` variant one part each.
#include "libmpi/bindings/collective_call.hpp"
#include "libmpi/bindings/watched/parts.hpp"

namespace mpid::bindings {
namespace {

using watch::Operation;

WatchedData block_of(const WatchedData& data, int index) {
  const Count count = data.counts ? (*data.counts)[index] : data.count;
  if (count == 0) return {};
  const MPI_Datatype type = data.types ? (&required(*data.types, "the datatypes"))[index] : data.type;
  const Count displacement = data.displacements ? (*data.displacements)[index] : index * count;
  const Count offset = data.types ? displacement : displacement * checked_datatype(type).extent();
  return {data.address == MPI_IN_PLACE ? data.address : datatype::Datatype::displaced(data.address, offset), count,
          type};
}

// One block for each peer. `unlabelled` is a rank whose block stays where it is.
void add_blocks(Operation& operation, const WatchedData& data, p2p::Direction direction, int unlabelled = -1) {
  const int peers = operation.communicator->peer_count();
  if (!data.counts) add_part(operation, data, direction, watch::everyone).blocks = peers;
  for (int peer = 0; data.counts && peer < peers; ++peer)
    add_part(operation, block_of(data, peer), direction, peer == unlabelled ? watch::nobody : peer);
}

// As the bindings do, for a rank's own block.
void refuse_aliasing(const Operation& operation, const WatchedData& own, const WatchedData& all) {
  if (operation.communicator->is_inter() || own.address == MPI_IN_PLACE || own.count == 0) return;
  const WatchedData block = block_of(all, operation.communicator->rank());
  if (block.count == 0) return;
  check_aliasing(checked_buffer(own.address, own.count, own.type),
                 checked_buffer(block.address, block.count, block.type));
}

bool is_root(const Operation& operation) {
  return operation.root == (operation.communicator->is_inter() ? p2p::root_process : operation.communicator->rank());
}

// For gathers and scatters: `own` is one rank's block, and `all` the root's.
void add_rooted(Operation& operation, const WatchedData& own, const WatchedData& all, bool gathers) {
  const int root = operation.root.value_or(0);
  const bool in_place = is_root(operation) && own.address == MPI_IN_PLACE;
  if (root >= 0 && !in_place)
    add_part(operation, own, gathers ? sent_part : received_part, all.counts ? root : watch::everyone);
  if (!is_root(operation)) return;
  add_blocks(operation, all, gathers ? received_part : sent_part, in_place ? root : -1);
  refuse_aliasing(operation, own, all);
}

// On a grid, what goes up in a dimension is received from below. Elsewhere the blocks of a pair keep their order.
void add_neighbors(Operation& operation, const WatchedData& data, p2p::Direction direction, bool is_one_block) {
  const comm::Topology* topology = operation.communicator->topology.get();
  if (topology == nullptr) fail(ErrorCode::topology, "the communicator has no topology");
  const std::vector<int>& neighbors = direction == sent_part ? topology->destinations : topology->sources;
  bool has_memory = true;
  for (int index = 0; index < std::ssize(neighbors); ++index) {
    if (neighbors[index] < 0) continue;
    watch::Part& part = add_part(operation, is_one_block ? data : block_of(data, index), direction, neighbors[index]);
    part.has_memory = std::exchange(has_memory, !is_one_block);
    if (topology->kind == comm::Topology::Kind::cartesian) part.tag = direction == sent_part ? index : index ^ 1;
  }
}

// Either count may be missing, at a rank that only gives or only gets.
void add_reduction(Operation& operation, const void* input, const WatchedData& output, MPI_Op op,
                   std::optional<Count> given, std::optional<Count> received) {
  const op::Op& combination = checked<op::Op>(op);
  combination.check_reduces(checked_datatype(output.type));
  refuse_arithmetic_on_bytes(combination, output.type);
  operation.op = combination.id();
  if (input == MPI_IN_PLACE) {
    if (!received) fail(ErrorCode::buffer, "only the root may give MPI_IN_PLACE");
    add_part(operation, {output.address, given.value_or(0), output.type}, received_part, watch::everyone);
    return;
  }
  if (given) add_part(operation, {input, *given, output.type}, sent_part, watch::everyone);
  if (received) add_part(operation, {output.address, *received, output.type}, received_part);
  if (given && received) check_aliasing(operation.parts[0].memory(), operation.parts[1].memory());
}

}  // namespace

void WatchedCall::collective(MPI_Comm comm) {
  call_.operation.communicator = checked<comm::Communicator>(comm);
  call_.operation.kind = Operation::Kind::collective;
}

void WatchedCall::rooted(int root, MPI_Comm comm) {
  collective(comm);
  const comm::Communicator& communicator = *call_.operation.communicator;
  const bool is_special = communicator.is_inter() && (root == MPI_ROOT || root == MPI_PROC_NULL);
  if (!is_special && (root < 0 || root >= communicator.peer_count())) fail(ErrorCode::root, "there is no such root");
  call_.operation.root = core_rank(root);
}

void WatchedCall::broadcast(Data data, int root, MPI_Comm comm) {
  rooted(root, comm);
  if (root != MPI_PROC_NULL)
    add_part(call_.operation, data, is_root(call_.operation) ? sent_part : received_part, watch::everyone);
}

void WatchedCall::gather(Data sent, Data received, int root, MPI_Comm comm) {
  rooted(root, comm);
  add_rooted(call_.operation, sent, received, /*gathers=*/true);
}

void WatchedCall::scatter(Data sent, Data received, int root, MPI_Comm comm) {
  rooted(root, comm);
  add_rooted(call_.operation, received, sent, /*gathers=*/false);
}

void WatchedCall::allgather(Data sent, Data received, MPI_Comm comm) {
  collective(comm);
  Operation& operation = call_.operation;
  const bool in_place = sent.address == MPI_IN_PLACE;
  if (!received.counts && !in_place) add_part(operation, sent, sent_part, watch::everyone);
  for (int peer = 0; received.counts && peer < operation.communicator->peer_count(); ++peer) {
    const WatchedData own = in_place ? block_of(received, operation.communicator->rank()) : sent;
    add_part(operation, own, sent_part, peer).has_memory = peer == 0 && !in_place;
  }
  add_blocks(operation, received, received_part);
  refuse_aliasing(operation, sent, received);
}

void WatchedCall::alltoall(Data sent, Data received, MPI_Comm comm) {
  collective(comm);
  const bool in_place = sent.address == MPI_IN_PLACE;
  add_blocks(call_.operation, in_place ? received : sent, sent_part);
  for (watch::Part& part : call_.operation.parts) part.has_memory = !in_place;
  add_blocks(call_.operation, received, received_part);
  if (!in_place && !call_.operation.communicator->is_inter())
    refuse_aliasing(call_.operation, block_of(sent, call_.operation.communicator->rank()), received);
}

void WatchedCall::neighbor_allgather(Data sent, Data received, MPI_Comm comm) {
  collective(comm);
  add_neighbors(call_.operation, sent, sent_part, /*is_one_block=*/true);
  add_neighbors(call_.operation, received, received_part, /*is_one_block=*/false);
}

void WatchedCall::neighbor_alltoall(Data sent, Data received, MPI_Comm comm) {
  collective(comm);
  add_neighbors(call_.operation, sent, sent_part, /*is_one_block=*/false);
  add_neighbors(call_.operation, received, received_part, /*is_one_block=*/false);
}

void WatchedCall::reduce(const void* input, Data output, MPI_Op op, int root, MPI_Comm comm) {
  rooted(root, comm);
  const std::optional count = output.count;
  if (root == MPI_PROC_NULL) return;
  add_reduction(call_.operation, root == MPI_ROOT ? nullptr : input, output, op,
                root == MPI_ROOT ? std::nullopt : count,
                is_root(call_.operation) || output.count == 0 ? count : std::nullopt);
}

void WatchedCall::allreduce(const void* input, Data output, MPI_Op op, MPI_Comm comm) {
  collective(comm);
  add_reduction(call_.operation, input, output, op, output.count, output.count);
}

void WatchedCall::exclusive_scan(const void* input, Data output, MPI_Op op, MPI_Comm comm) {
  collective(comm);
  add_reduction(call_.operation, input, output, op, output.count,
                call_.operation.communicator->rank() == 0 ? 0 : output.count);
}

void WatchedCall::reduce_scatter(const void* input, Data output, MPI_Op op, MPI_Comm comm) {
  collective(comm);
  const comm::Communicator& communicator = *call_.operation.communicator;
  const auto count_of = [&](int rank) { return output.counts ? (*output.counts)[rank] : output.count; };
  Count total = 0;
  for (int rank = 0; rank < communicator.size(); ++rank) {
    if (count_of(rank) < 0 || __builtin_add_overflow(total, count_of(rank), &total))
      fail(ErrorCode::count, "a count is out of range");
  }
  add_reduction(call_.operation, input, output, op, total, count_of(communicator.rank()));
}

}  // namespace mpid::bindings
