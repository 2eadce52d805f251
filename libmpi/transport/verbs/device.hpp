// A port that this process uses, and all that its queue pairs share.
//
// The kernel frees it all when the process ends, however it does.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "libmpi/transport/verbs/buffers.hpp"
#include "libmpi/transport/verbs/library.hpp"
#include "libmpi/transport/verbs/receive_pool.hpp"
#include "mpid/base/rdma_ports.hpp"

namespace mpid::transport::verbs {

// A port's place among those of its process. Two processes join the ports that have the same.
using Rail = std::uint8_t;
inline constexpr std::size_t max_rails = max_rdma_ports;

struct CompletionQueue {
  Owned<ibv_cq> queue;
  std::uint32_t depth = 0;
  bool is_armed = false;  // its next completion makes the completion channel readable
};

// For a queue or a registration that could not be made. Hardware counts its queues as locked memory too.
RdmaProblem explain_refusal(const Error& error);

class Device {
 public:
  Device(RdmaPort chosen, Rail rail) : port(std::move(chosen)), rail(rail) {}
  Device(const Device&) = delete;

  // It gets its buffers only with its first queue pair.
  std::optional<RdmaProblem> open(std::uint32_t most_receive_buffers);
  bool is_in_use() const { return receive_buffers.size() > 0; }
  bool has_atomics() const { return limits.atomic_cap != IBV_ATOMIC_NONE; }

  const RdmaPort port;
  const Rail rail;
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
  ReceivePool receive_buffers;

  std::uint32_t awaited_completions = 0;  // on `sends`; never more than its depth
  bool is_broken = false;                 // a completion queue could not be read

 private:
  std::optional<RdmaProblem> open_context();
  Result<void> create_queues(std::uint32_t most_receive_buffers);
  Result<void> create_completion_queue(CompletionQueue& completions, int depth);
};

using Devices = std::vector<std::unique_ptr<Device>>;  // by rail

struct OpenDevices {
  Devices devices;
  std::uint64_t budget_bytes = 0;      // for registrations of the program's memory
  std::optional<RdmaProblem> problem;  // of the port at which it stopped
};

// Opens as many of the ports as it can, from the first on, and as the limit on locked memory has room for.
OpenDevices open_devices(const RdmaChoice& choice);

}  // namespace mpid::transport::verbs
