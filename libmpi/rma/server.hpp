// The target's side of protocol.hpp. It works in whatever MPI call makes progress.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "libmpi/rma/protocol.hpp"
#include "libmpi/rma/window_memory.hpp"

namespace mpid::rma {

class Server final : private p2p::Task {
 public:
  Server(const comm::Communicator& communicator, WindowMemory& memory);
  ~Server() override;

  // For when no more orders can come: waits until our last replies have left.
  void stop();

  // Signals that have arrived, for the window to count off.
  std::vector<std::uint32_t> posts;  // by rank
  std::size_t completions = 0;

 private:
  class Line;

  void run() override;
  void listen();
  void dispatch(int origin, std::span<const std::byte> packet);
  void retry_locks();

  const comm::Communicator& communicator_;
  WindowMemory& memory_;
  std::vector<std::unique_ptr<Line>> lines_;  // by origin, once it has sent an order
  std::vector<Line*> waiting_for_lock_;
  bool stopped_ = false;
  Idle<p2p::Receive> inbox_{*this};
  std::array<std::byte, max_packet_bytes> packet_;
};

}  // namespace mpid::rma
