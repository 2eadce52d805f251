// The descriptions of sends, receives and probes.
#include "libmpi/bindings/message_args.hpp"
#include "libmpi/bindings/watched/parts.hpp"

namespace mpid::bindings {
namespace {

void add_message(watch::Operation& operation, const WatchedData& data, p2p::Direction direction, int rank, int tag,
                 MPI_Comm comm) {
  const Wildcards wildcards = direction == received_part ? Wildcards::allowed : Wildcards::refused;
  operation.kind = watch::Operation::Kind::messages;
  operation.communicator = checked<comm::Communicator>(comm);
  const int peer = checked_peer(*operation.communicator, rank, wildcards);
  if (peer != p2p::no_process) add_part(operation, data, direction, peer).tag = checked_message_tag(tag, wildcards);
}

}  // namespace

void WatchedCall::send(Data data, int dest, int tag, MPI_Comm comm) {
  add_message(call_.operation, data, sent_part, dest, tag, comm);
}

void WatchedCall::receive(Data data, int source, int tag, MPI_Comm comm) {
  add_message(call_.operation, data, received_part, source, tag, comm);
}

void WatchedCall::replace(Data data, int dest, int send_tag, int source, int receive_tag, MPI_Comm comm) {
  send(data, dest, send_tag, comm);
  receive(data, source, receive_tag, comm);
  if (call_.operation.parts.size() == 2) call_.operation.parts[0].has_memory = false;
}

void WatchedCall::partitioned(int partitions) {
  call_.operation.kind = watch::Operation::Kind::partitioned;
  for (watch::Part& part : call_.operation.parts) {
    if (partitions < 0 || __builtin_mul_overflow(part.count, partitions, &part.count))
      fail(ErrorCode::count, "partitions");
    if (part.type) checked_bytes(part.count, *part.type);
  }
}

void WatchedCall::probe(MPI_Comm comm) {
  call_.is_probe = true;
  call_.operation.communicator = checked<comm::Communicator>(comm);
}

void WatchedCall::probed(const MPI_Message* message) {
  if (status_->MPI_SOURCE < 0) return;
  call_.message = object_of<p2p::Message>(*message);
  made(ObjectKind::message, message);
}

void WatchedCall::receive_matched(Data data, const MPI_Message* message) {
  call_.message = checked<p2p::Message>(required(message, "message"));
  watch::Operation& operation = call_.operation;
  operation.kind = watch::Operation::Kind::messages;
  operation.communicator = static_cast<comm::Communicator*>(call_.message->owner.get());
  add_part(operation, data, received_part, call_.message->envelope.source).tag = call_.message->envelope.tag;
}

}  // namespace mpid::bindings
