// Sends in the standard, synchronous and ready modes. A ready send is a standard one.
#include "libmpi/bindings/message_args.hpp"
#include "libmpi/comm/failures.hpp"
#include "libmpi/messaging/immediate.hpp"
#include "libmpi/messaging/messages.hpp"

namespace mpid::bindings {
namespace {

[[gnu::flatten]] void send_now(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                               p2p::SendMode mode) {
  const messaging::MessageArgs args = checked_message_args(buf, count, type, dest, tag, comm, Wildcards::refused);
  if (args.peer == p2p::no_process) return comm::require_unrevoked(*args.communicator);
  const Buffer data = args.data;
  if (mode == p2p::SendMode::standard && p2p::engine.peer(args.destination()).try_send(data, args.outgoing())) return;
  p2p::send_and_wait(data, args.destination(), args.outgoing(), mode);
}

[[gnu::flatten]] void start_send(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                                 MPI_Request* request, p2p::SendMode mode) {
  messaging::MessageArgs args = checked_message_args(buf, count, type, dest, tag, comm, Wildcards::refused);
  MPI_Request& handle = required(request, "request");
  handle = new_running_request(*make_ref<messaging::ImmediateSend>(std::move(args), mode));
}

Ref<messaging::SendRequest> make_send(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag,
                                      MPI_Comm comm, p2p::SendMode mode) {
  return make_ref<messaging::SendRequest>(checked_message_args(buf, count, type, dest, tag, comm, Wildcards::refused),
                                          mode);
}

void mpi_send(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
  send_now(buf, count, type, dest, tag, comm, messaging::standard_mode);
}

void mpi_ssend(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
  send_now(buf, count, type, dest, tag, comm, p2p::SendMode::synchronous);
}

void mpi_rsend(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
  mpi_send(buf, count, type, dest, tag, comm);
}

void mpi_isend(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
               MPI_Request* request) {
  start_send(buf, count, type, dest, tag, comm, request, messaging::standard_mode);
}

void mpi_issend(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                MPI_Request* request) {
  start_send(buf, count, type, dest, tag, comm, request, p2p::SendMode::synchronous);
}

void mpi_irsend(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                MPI_Request* request) {
  mpi_isend(buf, count, type, dest, tag, comm, request);
}

void mpi_send_init(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                   MPI_Request* request) {
  hand_out_persistent(make_send(buf, count, type, dest, tag, comm, messaging::standard_mode), request);
}

void mpi_ssend_init(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                    MPI_Request* request) {
  hand_out_persistent(make_send(buf, count, type, dest, tag, comm, p2p::SendMode::synchronous), request);
}

void mpi_rsend_init(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                    MPI_Request* request) {
  mpi_send_init(buf, count, type, dest, tag, comm, request);
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/send.inc"
