#include "libmpi/messaging/partitioned.hpp"

#include <map>
#include <tuple>

namespace mpid::messaging {
namespace {

// Partitioned requests match in the order in which they were made, not started. So each gets a context of its own.
struct PartitionedOrder final : Object {
  PartitionedOrder() : Object(ObjectKind::request) {}
  std::map<std::tuple<bool, int, int>, std::uint64_t> made;  // by direction, peer and tag
};

p2p::Context next_context(const MessageArgs& args, bool sending) {
  Ref<Object>& slot = args.communicator->partitioned_order;
  if (!slot) slot = make_ref<PartitionedOrder>();
  const std::uint64_t number = ++static_cast<PartitionedOrder&>(*slot).made[{sending, args.peer, args.tag}];
  return args.communicator->context(comm::Purpose::partitioned) + number * (comm::purpose_mask + 1);
}

void check_partition(const p2p::Request& request, int partition, std::size_t partitions) {
  if (partition >= 0 && static_cast<std::size_t>(partition) < partitions) return;
  throw MpiError{ErrorCode::arg, fmt::format("partition {} is not among the request's {}", partition, partitions),
                 request.owner};
}

}  // namespace

PartitionedSend::PartitionedSend(MessageArgs args, int partitions)
    : args_(std::move(args)), envelope_(args_.outgoing()), ready_(partitions) {
  envelope_.context = next_context(args_, true);
  owner = args_.communicator;
  make_persistent();
}

void PartitionedSend::start() {
  ready_.assign(ready_.size(), false);
  ready_count_ = 0;
  send_if_ready();
}

void PartitionedSend::mark_ready(int partition) {
  if (!active) throw MpiError{ErrorCode::request, "the request is not started: call MPI_Start first", owner};
  check_partition(*this, partition, ready_.size());
  if (ready_[partition]) throw MpiError{ErrorCode::arg, fmt::format("partition {} is ready already", partition), owner};
  ready_[partition] = true;
  ++ready_count_;
  send_if_ready();
}

void PartitionedSend::send_if_ready() {
  if (ready_count_ < ready_.size()) return;
  args_.peer == p2p::no_process ? complete() : send(args_.data, args_.destination(), envelope_);
}

PartitionedReceive::PartitionedReceive(MessageArgs args, int partitions)
    : args_(std::move(args)), envelope_(args_.wanted()), partitions_(partitions) {
  envelope_.context = next_context(args_, false);
  owner = args_.communicator;
  make_persistent();
}

void PartitionedReceive::start() {
  if (args_.peer != p2p::no_process) return receive(args_.data, envelope_);
  status = no_process_status;
  complete();
}

// Unlike other messages, both sides must have the same size.
void PartitionedReceive::before_report() {
  if (status.error != ErrorCode::success || args_.peer == p2p::no_process || status.bytes == args_.data.bytes) return;
  complete_with_error(ErrorCode::truncate,
                      fmt::format("the partitioned send of rank {} has {} bytes, and its receive {}", status.source,
                                  status.bytes, args_.data.bytes));
}

bool PartitionedReceive::has_arrived(int partition) {
  check_partition(*this, partition, partitions_);
  if (!done()) p2p::progress_politely();
  if (done() && is_interruption(status.error)) throw error();
  return done();
}

}  // namespace mpid::messaging
