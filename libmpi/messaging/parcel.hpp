#pragma once

#include "libmpi/comm/communicator.hpp"
#include "libmpi/datatype/datatype.hpp"
#include "libmpi/p2p/transfer.hpp"

namespace mpid {

// The checked arguments of one of the user's sends or receives.
struct Parcel {
  Buffer data;
  Ref<const Datatype> type;  // only if `data` refers to it
  Ref<Communicator> communicator;
  int peer = 0;  // may be no_process, and for a receive any_source
  int tag = 0;

  ProcessIndex destination() const { return communicator->peer(peer); }
  Envelope outgoing() const { return {communicator->context(Purpose::point_to_point), communicator->rank(), tag}; }
  Envelope wanted() const { return {communicator->context(Purpose::point_to_point), peer, tag}; }
};

// What a receive from no_process gets.
inline constexpr Status no_process_status{.source = no_process};

}  // namespace mpid
