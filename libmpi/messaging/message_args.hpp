#pragma once

#include "libmpi/comm/communicator.hpp"
#include "libmpi/datatype/datatype.hpp"
#include "libmpi/p2p/transfer.hpp"

namespace mpid::messaging {

// The checked arguments of one of the user's sends or receives.
struct MessageArgs {
  Buffer data;
  Ref<const datatype::Datatype> type;  // only if `data` refers to it
  Ref<comm::Communicator> communicator;
  int peer = 0;  // may be no_process, and for a receive any_source
  int tag = 0;

  transport::ProcessIndex destination() const { return communicator->peer(peer); }
  p2p::Envelope outgoing() const {
    return {communicator->context(comm::Purpose::point_to_point), communicator->rank(), tag};
  }
  p2p::Envelope wanted() const { return {communicator->context(comm::Purpose::point_to_point), peer, tag}; }
};

// That of the program's standard sends.
inline constinit p2p::SendMode standard_mode = p2p::SendMode::standard;

// The status of a receive from MPI_PROC_NULL.
inline constexpr p2p::Status no_process_status{.source = p2p::no_process};

// Ends a transfer whose peer is MPI_PROC_NULL. Like any other it fails if the communicator, which may be null, is
// revoked.
void complete_without_peer(p2p::Request& request, const comm::Communicator* communicator);

}  // namespace mpid::messaging
