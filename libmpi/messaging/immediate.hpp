// MPI_Isend, MPI_Irecv and their like: requests that start in their constructor, and only once. This is the fast path.
#pragma once

#include "libmpi/messaging/parcel.hpp"
#include "libmpi/p2p/first_start.hpp"
#include "libmpi/support/pooled.hpp"

namespace mpid::messaging {

class ImmediateSend final : public p2p::Send, public Pooled<ImmediateSend> {
 public:
  ImmediateSend(Parcel&& parcel, p2p::SendMode mode) : type_(std::move(parcel.type)) {
    parcel.peer == p2p::no_process ? complete()
                                   : send_first(Buffer{parcel.data}, parcel.destination(), parcel.outgoing(), mode);
    owner = std::move(parcel.communicator);
  }

 private:
  Ref<const datatype::Datatype> type_;
};

class ImmediateReceive final : public p2p::Receive, public Pooled<ImmediateReceive> {
 public:
  explicit ImmediateReceive(Parcel&& parcel) : type_(std::move(parcel.type)) {
    if (parcel.peer != p2p::no_process) {
      receive_first(parcel.data, parcel.wanted());
    } else {
      status = no_process_status;
      complete();
    }
    owner = std::move(parcel.communicator);
  }

 private:
  Ref<const datatype::Datatype> type_;
};

}  // namespace mpid::messaging
