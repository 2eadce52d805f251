// The target's side of protocol.hpp. It runs inside any MPI call that makes progress, and in the helper thread.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "libmpi/rma/protocol.hpp"
#include "libmpi/rma/window_memory.hpp"

namespace mpid::rma {

class Server final : private p2p::Task {
 public:
  Server(const comm::Communicator& communicator, WindowMemory& memory);
  ~Server() override;

  // Waits until our last replies have left. Call it when no more commands can arrive.
  void stop();

  // The `post` and `complete` commands that have arrived and that the window has not consumed yet.
  ByRank<std::uint32_t> posts;
  std::size_t completions = 0;

 private:
  class OriginQueue;

  void run() override;
  void listen();
  void dispatch(int origin, std::span<const std::byte> packet);
  void retry_locks();

  const comm::Communicator& communicator_;
  WindowMemory& memory_;
  ByRank<std::unique_ptr<OriginQueue>> queues_;  // null until it has sent a command
  std::vector<OriginQueue*> waiting_for_lock_;
  bool stopped_ = false;
  std::optional<p2p::BackgroundWork> serving_;
  Idle<p2p::Receive> inbox_{*this};
  std::array<std::byte, max_packet_bytes> packet_;
};

}  // namespace mpid::rma
