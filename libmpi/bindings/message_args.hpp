// The checks of a send's and a receive's arguments.
#pragma once

#include "libmpi/abi/abi.hpp"
#include "libmpi/bindings/buffers.hpp"
#include "libmpi/messaging/message_args.hpp"

namespace mpid::bindings {

enum class Wildcards : bool { refused, allowed };

inline int checked_peer(const comm::Communicator& communicator, int rank, Wildcards wildcards) {
  if (rank >= 0 && rank < communicator.peer_count()) [[likely]]
    return rank;
  if (rank == MPI_PROC_NULL || (rank == MPI_ANY_SOURCE && wildcards == Wildcards::allowed)) return core_rank(rank);
  fail(ErrorCode::rank, "there is no rank {}: the {} has ranks 0 to {}", rank,
       communicator.is_inter() ? "remote group" : "communicator", communicator.peer_count() - 1);
}

inline int checked_message_tag(int tag, Wildcards wildcards) {
  if (tag >= 0) [[likely]]
    return tag;
  if (tag == MPI_ANY_TAG && wildcards == Wildcards::allowed) return p2p::any_tag;
  fail(ErrorCode::tag, "the tag {} is negative", tag);
}

[[gnu::always_inline]] inline messaging::MessageArgs checked_message_args(const void* address, Count count,
                                                                          MPI_Datatype type, int rank, int tag,
                                                                          MPI_Comm comm, Wildcards wildcards) {
  comm::Communicator& communicator = checked<comm::Communicator>(comm);
  // Other MPIs let an empty message go without a type, and programs rely on that.
  const Buffer data = count == 0 && type == MPI_DATATYPE_NULL ? Buffer{} : checked_buffer(address, count, type);
  return {.data = data,
          .type = datatype::type_of(data),
          .communicator = communicator,
          .peer = checked_peer(communicator, rank, wildcards),
          .tag = checked_message_tag(tag, wildcards)};
}

// Makes an unstarted request persistent, and gives the user its handle.
inline void hand_out_persistent(const Ref<p2p::Request>& request, MPI_Request* handle) {
  request->make_persistent();
  required(handle, "request") = new_handle<MPI_Request>(*request);
}

}  // namespace mpid::bindings
