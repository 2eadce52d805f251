// Collectives on plain bytes, for the layers above. They take their turn among the user's on that communicator.
//
// On an inter-communicator they mean what MPI's do: a root is root_process, no_process or a remote rank, and there is
// one block for each remote rank.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "libmpi/comm/communicator.hpp"
#include "libmpi/p2p/request.hpp"
#include "libmpi/support/buffer.hpp"

namespace mpid {

enum class Combine : std::uint8_t { sum, minimum, maximum };

void barrier(Communicator& communicator);
void broadcast(Communicator& communicator, const Buffer& data, int root);

// `all` has room for one block of the size of `mine` from each rank. Only the root of a gather needs it.
void gather(Communicator& communicator, const Buffer& mine, void* all, int root);
void allgather(Communicator& communicator, const Buffer& mine, void* all);
// Block r goes to `all[r]`, which has its size.
void allgatherv(Communicator& communicator, const Buffer& mine, std::span<const Buffer> all);

void alltoall(Communicator& communicator, const void* out, void* in, std::uint64_t block_bytes);
void alltoallv(Communicator& communicator, std::span<const Buffer> out, std::span<const Buffer> in);

// In place, so on an inter-communicator the values become the result over the remote group.
void allreduce(Communicator& communicator, std::span<std::int64_t> values, Combine combine);

template <class T>
std::vector<T> allgather(Communicator& communicator, const T& mine) {
  std::vector<T> all(communicator.peer_count());
  allgather(communicator, bytes_of(mine), all.data());
  return all;
}

inline std::int64_t allreduce(Communicator& communicator, std::int64_t value, Combine combine) {
  allreduce(communicator, std::span{&value, 1}, combine);
  return value;
}

// The same without waiting. The memory must stay until the request is done, which it may be at once; the arrays of
// buffers need not.
Ref<Request> start_barrier(Communicator& communicator);
Ref<Request> start_broadcast(Communicator& communicator, const Buffer& data, int root);
Ref<Request> start_allgather(Communicator& communicator, const Buffer& mine, void* all);
Ref<Request> start_alltoall(Communicator& communicator, const void* out, void* in, std::uint64_t block_bytes);
Ref<Request> start_alltoallv(Communicator& communicator, std::span<const Buffer> out, std::span<const Buffer> in);
Ref<Request> start_allreduce(Communicator& communicator, std::span<std::int64_t> values, Combine combine);

}  // namespace mpid
