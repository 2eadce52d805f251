// Sends in the standard, synchronous and ready modes. A ready send is a standard one.
#include "libmpi/bindings/parcels.hpp"
#include "libmpi/messaging/messages.hpp"

namespace mpid {
namespace {

[[gnu::always_inline]] inline void send_in_mode(const Parcel& parcel, SendMode mode) {
  if (parcel.peer != no_process) send_and_wait(parcel.data, parcel.destination(), parcel.outgoing(), mode);
}

[[gnu::always_inline]] inline Ref<SendRequest> make_send(const void* buf, MPI_Count count, MPI_Datatype type, int dest,
                                                         int tag, MPI_Comm comm, SendMode mode) {
  return make_ref<SendRequest>(checked_parcel(buf, count, type, dest, tag, comm, Wildcards::refused), mode);
}

void mpi_send(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
  send_in_mode(checked_parcel(buf, count, type, dest, tag, comm, Wildcards::refused), SendMode::standard);
}

void mpi_ssend(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
  send_in_mode(checked_parcel(buf, count, type, dest, tag, comm, Wildcards::refused), SendMode::synchronous);
}

void mpi_rsend(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm) {
  mpi_send(buf, count, type, dest, tag, comm);
}

void mpi_isend(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
               MPI_Request* request) {
  start_and_hand_out(make_send(buf, count, type, dest, tag, comm, SendMode::standard), required(request, "request"));
}

void mpi_issend(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                MPI_Request* request) {
  start_and_hand_out(make_send(buf, count, type, dest, tag, comm, SendMode::synchronous), required(request, "request"));
}

void mpi_irsend(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                MPI_Request* request) {
  mpi_isend(buf, count, type, dest, tag, comm, request);
}

void mpi_send_init(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                   MPI_Request* request) {
  hand_out_persistent(make_send(buf, count, type, dest, tag, comm, SendMode::standard), request);
}

void mpi_ssend_init(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                    MPI_Request* request) {
  hand_out_persistent(make_send(buf, count, type, dest, tag, comm, SendMode::synchronous), request);
}

void mpi_rsend_init(const void* buf, MPI_Count count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
                    MPI_Request* request) {
  mpi_send_init(buf, count, type, dest, tag, comm, request);
}

}  // namespace
}  // namespace mpid

#include "entry_points/send.inc"
