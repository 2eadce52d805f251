// MPI_Isend, MPI_Irecv and their like: requests that start in their constructor, and only once. This is the fast path.
#pragma once

#include "libmpi/messaging/message_args.hpp"
#include "libmpi/p2p/first_start.hpp"
#include "libmpi/support/pooled.hpp"

namespace mpid::messaging {

class ImmediateSend final : public p2p::Send, public Pooled<ImmediateSend> {
 public:
  ImmediateSend(MessageArgs&& args, p2p::SendMode mode) : type_(std::move(args.type)) {
    args.peer == p2p::no_process ? complete_without_peer(*this, args.communicator.get())
                                 : send_first(Buffer{args.data}, args.destination(), args.outgoing(), mode);
    owner = std::move(args.communicator);
  }

 private:
  Ref<const datatype::Datatype> type_;
};

class ImmediateReceive final : public p2p::Receive, public Pooled<ImmediateReceive> {
 public:
  explicit ImmediateReceive(MessageArgs&& args) : type_(std::move(args.type)) {
    if (args.peer != p2p::no_process) {
      receive_first(args.data, args.wanted());
    } else {
      status = no_process_status;
      complete_without_peer(*this, args.communicator.get());
    }
    owner = std::move(args.communicator);
  }

 private:
  Ref<const datatype::Datatype> type_;
};

}  // namespace mpid::messaging
