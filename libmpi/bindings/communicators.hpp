// Communicators and groups as arguments and results.
#pragma once

#include "libmpi/abi/abi.hpp"
#include "libmpi/comm/communicator.hpp"
#include "libmpi/dynamic/connections.hpp"
#include "libmpi/messaging/buffered.hpp"
#include "libmpi/support/function_ref.hpp"
#include "libmpi/tools/events.hpp"

namespace mpid::bindings {

inline comm::Communicator& checked_intra(MPI_Comm comm) {
  auto& communicator = checked<comm::Communicator>(comm);
  if (communicator.is_inter()) fail(ErrorCode::comm, "the call does not take an inter-communicator");
  return communicator;
}

inline int checked_member(const comm::Group& group, int rank, const char* role, ErrorCode code = ErrorCode::rank) {
  if (rank < 0 || rank >= group.size()) fail(code, "the {} is {}, in a group of {}", role, rank, group.size());
  return rank;
}

inline int abi_group_rank(int rank) { return rank == comm::no_rank ? MPI_UNDEFINED : rank; }

inline int abi_comparison(comm::Comparison comparison) {
  if (comparison == comm::Comparison::identical) return MPI_IDENT;
  if (comparison == comm::Comparison::congruent) return MPI_CONGRUENT;
  return comparison == comm::Comparison::similar ? MPI_SIMILAR : MPI_UNEQUAL;
}

inline void give_group(const Ref<comm::Group>& group, MPI_Group* out) {
  required(out, "the new group");
  *out = new_handle<MPI_Group>(*group);
}

// Stores the communicator that `make` returns, or the null handle if it fails or returns none. `make` is not called if
// `out` is null.
inline void give_communicator(MPI_Comm* out, FunctionRef<Ref<comm::Communicator>()> make) {
  store(out, MPI_COMM_NULL, "the new communicator");
  const Ref<comm::Communicator> communicator = make();
  if (!communicator) return;
  *out = new_handle<MPI_Comm>(*communicator);
  dynamic::add_connection(*communicator);
  const int remote_size = communicator->is_inter() ? communicator->peer_count() : 0;
  tools::raise_event(tools::communicator_created(),
                     std::array{communicator->rank(), communicator->size(), remote_size});
}

// Waits for the buffered sends of an object that is being freed, after which the user may reuse the attached buffer.
inline void give_back_buffer(Ref<Object>& slot) {
  if (slot) messaging::start_flush(slot)->wait();
  slot = {};
}

// The first step of freeing a communicator: deletes its attributes and detaches its buffer.
inline comm::Communicator& prepare_to_free(const MPI_Comm* comm) {
  auto& communicator = checked<comm::Communicator>(required(comm, "the communicator"));
  if (is_predefined(communicator)) fail(ErrorCode::comm, "a predefined communicator cannot be freed");
  communicator.attributes.erase_all(communicator);
  give_back_buffer(communicator.send_buffer);
  return communicator;
}

// For a call that is given the error handler of the object that it creates. Its own errors go to that handler too.
inline void with_error_handler(ObjectKind kind, MPI_Errhandler errhandler,
                               FunctionRef<void(attached::ErrorHandler&)> call) {
  const Ref<attached::ErrorHandler> handler = checked<attached::ErrorHandler>(errhandler);
  handler->require_suits(kind);
  try {
    call(*handler);
  } catch (MpiError& error) {
    error.origin = make_ref<attached::ErrorTarget>(kind, *handler);
    throw;
  }
}

}  // namespace mpid::bindings
