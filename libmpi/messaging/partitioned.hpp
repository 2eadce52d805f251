// Partitioned sends and receives. All partitions travel as one message, once the last of them is ready.
#pragma once

#include <vector>

#include "libmpi/messaging/message_args.hpp"

namespace mpid::messaging {

class PartitionedSend final : public p2p::Send {
 public:
  PartitionedSend(MessageArgs args, int partitions);

  void start() override;
  void cancel() override { p2p::Request::cancel(); }  // NOLINT(bugprone-parent-virtual-call): not allowed here
  void mark_ready(int partition);

 private:
  void send_if_ready();

  MessageArgs args_;
  p2p::Envelope envelope_;
  std::vector<bool> ready_;
  std::size_t ready_count_ = 0;
};

class PartitionedReceive final : public p2p::Receive {
 public:
  PartitionedReceive(MessageArgs args, int partitions);

  void start() override;
  void cancel() override { p2p::Request::cancel(); }  // NOLINT(bugprone-parent-virtual-call): not allowed here
  void before_report() override;
  bool has_arrived(int partition);

 private:
  MessageArgs args_;
  p2p::Envelope envelope_;
  int partitions_;
};

}  // namespace mpid::messaging
