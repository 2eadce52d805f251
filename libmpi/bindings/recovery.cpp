// User-level failure mitigation, under the names that Open MPI and MPICH give it.
#include "libmpi/bindings/communicators.hpp"
#include "libmpi/comm/failures.hpp"
#include "libmpi/recovery/agreement.hpp"

namespace mpid::bindings {
namespace {

// Programs call these in a loop, to wait for a failure or a revocation.
comm::Communicator& with_latest_news(MPI_Comm comm) {
  auto& communicator = checked<comm::Communicator>(comm);
  p2p::progress_politely();
  return communicator;
}

void mpix_comm_revoke(MPI_Comm comm) {
  comm::revoke(checked<comm::Communicator>(comm));
  p2p::progress();
}

void mpix_comm_is_revoked(MPI_Comm comm, int* flag) { store(flag, comm::is_revoked(with_latest_news(comm)), "flag"); }

void mpix_comm_agree(MPI_Comm comm, int* flag) {
  recovery::agree(checked<comm::Communicator>(comm), required(flag, "flag"));
}

void mpix_comm_iagree(MPI_Comm comm, int* flag, MPI_Request* request) {
  MPI_Request& handle = required(request, "request");
  handle = new_running_request(*recovery::start_agreement(checked<comm::Communicator>(comm), required(flag, "flag")));
}

void mpix_comm_shrink(MPI_Comm comm, MPI_Comm* newcomm) {
  auto& parent = checked<comm::Communicator>(comm);
  give_communicator(newcomm, [&] {
    const recovery::Shrinking shrinking = recovery::start_shrinking(parent);
    shrinking.request->wait();
    return shrinking.communicator;
  });
}

void mpix_comm_ishrink(MPI_Comm comm, MPI_Comm* newcomm, MPI_Request* request) {
  auto& parent = checked<comm::Communicator>(comm);
  MPI_Request& handle = required(request, "request");
  give_communicator(newcomm, [&] {
    const recovery::Shrinking shrinking = recovery::start_shrinking(parent);
    handle = new_running_request(*shrinking.request);
    return shrinking.communicator;
  });
}

void mpix_comm_get_failed(MPI_Comm comm, MPI_Group* failed) {
  give_group(recovery::failed_members(with_latest_news(comm)), failed);
}

void mpix_comm_ack_failed(MPI_Comm comm, int num_to_ack, int* num_acked) {
  if (num_to_ack < 0) fail(ErrorCode::arg, "the number of failures to acknowledge is {}", num_to_ack);
  required(num_acked, "num_acked") =
      static_cast<int>(recovery::acknowledge_failures(with_latest_news(comm), num_to_ack));
}

void mpix_comm_failure_ack(MPI_Comm comm) { recovery::acknowledge_failures(with_latest_news(comm), SIZE_MAX); }

void mpix_comm_failure_get_acked(MPI_Comm comm, MPI_Group* failed) {
  auto& communicator = checked<comm::Communicator>(comm);
  give_group(recovery::failed_members(communicator, recovery::acknowledge_failures(communicator, 0)), failed);
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/recovery.inc"
