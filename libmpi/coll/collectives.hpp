// Collectives on plain bytes, for the layers above. They are ordered with the user's collectives on that communicator.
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

namespace mpid::coll {

enum class Combine : std::uint8_t { sum, minimum, maximum };

void barrier(comm::Communicator& communicator);
void broadcast(comm::Communicator& communicator, const Buffer& data, int root);

// `all` has room for one block of the size of `mine` from each rank. Only the root of a gather needs it.
void gather(comm::Communicator& communicator, const Buffer& mine, void* all, int root);
void allgather(comm::Communicator& communicator, const Buffer& mine, void* all);
// Block r goes to `all[r]`, which has its size.
void allgatherv(comm::Communicator& communicator, const Buffer& mine, std::span<const Buffer> all);

void alltoall(comm::Communicator& communicator, const void* out, void* in, std::uint64_t block_bytes);
void alltoallv(comm::Communicator& communicator, std::span<const Buffer> out, std::span<const Buffer> in);

// In place, so on an inter-communicator the values become the result over the remote group.
void allreduce(comm::Communicator& communicator, std::span<std::int64_t> values, Combine combine);

template <class T>
std::vector<T> allgather(comm::Communicator& communicator, const T& mine) {
  std::vector<T> all(communicator.peer_count());
  allgather(communicator, bytes_of(mine), all.data());
  return all;
}

inline std::int64_t allreduce(comm::Communicator& communicator, std::int64_t value, Combine combine) {
  allreduce(communicator, std::span{&value, 1}, combine);
  return value;
}

// Non-blocking forms. The data must stay valid until the request is done, which it may be at once. The arrays of
// buffers may go after the call.
Ref<p2p::Request> start_barrier(comm::Communicator& communicator);
Ref<p2p::Request> start_broadcast(comm::Communicator& communicator, const Buffer& data, int root);
Ref<p2p::Request> start_alltoall(comm::Communicator& communicator, const void* out, void* in,
                                 std::uint64_t block_bytes);
Ref<p2p::Request> start_alltoallv(comm::Communicator& communicator, std::span<const Buffer> out,
                                  std::span<const Buffer> in);
Ref<p2p::Request> start_allreduce(comm::Communicator& communicator, std::span<std::int64_t> values, Combine combine);

// The bitwise AND of all members' bits. With `confirms`, it succeeds only once all have that.
struct Conjunction {
  std::uint64_t own_bits = 0;
  bool confirms = false;
  std::uint64_t all_bits = 0;
  bool has_all_bits = false;  // also if it fails afterwards
};
void conjoin(comm::Communicator& communicator, Conjunction& conjunction);
Ref<p2p::Request> start_conjoin(comm::Communicator& communicator, Conjunction& conjunction);

// For a rank that fails a call before its collectives, and so leaves the others waiting in those.
void skip_collectives(comm::Communicator& communicator);

}  // namespace mpid::coll
