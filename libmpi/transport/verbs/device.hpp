// The port that this process uses, and all that its queue pairs share.
//
// The kernel frees it all when the process ends, however it does.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "libmpi/transport/verbs/buffers.hpp"
#include "libmpi/transport/verbs/library.hpp"
#include "libmpi/transport/verbs/registration.hpp"
#include "mpid/base/rdma_ports.hpp"

namespace mpid::transport::verbs {

struct CompletionQueue {
  Owned<ibv_cq> queue;
  std::uint32_t depth = 0;
  bool is_armed = false;  // its next completion makes the completion channel readable
};

// For a queue or a registration that could not be made. Hardware counts its queues as locked memory too.
RdmaProblem explain_refusal(const Error& error);

class Device {
 public:
  explicit Device(RdmaPort chosen) : port(std::move(chosen)) {}
  Device(const Device&) = delete;

  std::optional<RdmaProblem> open();

  // Empty if it cannot be done, or not safely. The caller then copies through buffers of ours.
  Registration register_memory(std::span<const std::byte> memory, Use use);

  const std::byte* received(const ibv_wc& completion) const { return receive_buffers[completion.wr_id].start; }
  Result<void> post_receive(std::uint64_t buffer_index);

  const RdmaPort port;
  ibv_device_attr limits{};
  ibv_port_attr port_limits{};

  // Each is released before those above it.
  Owned<ibv_context> context;
  Owned<ibv_pd> domain;
  Owned<ibv_comp_channel> completion_channel;
  // Two queues, so that a write can free room in its send queue without taking in frames.
  CompletionQueue sends;
  CompletionQueue receives;
  BufferPool send_buffers;
  BufferBlock receive_buffers;
  Owned<ibv_srq> receive_queue;

  std::uint32_t awaited_completions = 0;  // on `sends`; never more than its depth
  bool is_broken = false;                 // a completion queue could not be read

 private:
  std::optional<RdmaProblem> open_context();
  Result<void> create_queues();
  Result<void> create_completion_queue(CompletionQueue& completions, int depth);
  Result<void> post_receives();

  std::uint64_t budget_bytes_ = 0;  // for registrations of the program's memory
};

}  // namespace mpid::transport::verbs
