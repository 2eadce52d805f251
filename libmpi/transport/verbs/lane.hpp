// The queue pair to one process on one rail, and how far it has come. connection.hpp has the handshake.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "libmpi/transport/verbs/queue_pair.hpp"

namespace mpid::transport::verbs {

class Connection;

struct Lane final : QueuePair::Owner {
  enum class Stage : std::uint8_t { created, connected, probe_due, probing, probed, ready, failed };

  Lane(Connection& connection, Device& device) : connection(connection), device(device), pair(device, *this) {}

  void on_failure(const std::string& why) override;
  bool is_probing() const { return stage == Stage::probe_due || stage == Stage::probing; }
  bool advance_probe();  // returns whether the stage has changed

  Connection& connection;
  Device& device;
  Stage stage = Stage::created;
  bool has_peers_probe = false;
  QueuePair pair;
};

using Lanes = std::array<std::unique_ptr<Lane>, max_rails>;  // by rail; null until it is needed

inline bool has_stage(const std::unique_ptr<Lane>& lane, Lane::Stage stage) { return lane && lane->stage == stage; }

}  // namespace mpid::transport::verbs
