// Shared memory between processes of different worlds, which have no segment in common.
//
// Such a pair starts on TCP. A writer that has more than a few frames for a process at its own address makes a ring,
// and moves to it. The other direction does the same by itself. The markers are frames of the kind `bridging`:
//
//   writer -> reader   offered     its pid and descriptor. If the reader can open that, it says so in the ring
//   writer -> reader   switched    all further frames are in the ring
//   either way         nudge       ends the other's sleep, since it has no doorbell of ours
//
// The connection stays, and tells of the other's goodbye or death.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "libmpi/transport/directory.hpp"
#include "libmpi/transport/network.hpp"

namespace mpid::transport {

class TcpNetwork;

class Bridges final : public Network {
 public:
  Bridges(TcpNetwork& tcp, const Directory& directory, SinkOf sink_of);
  ~Bridges() override;

  bool reaches(ProcessIndex process) const override { return directory_.is_foreign(process); }
  Channel& connect(ProcessIndex process) override;
  bool poll() override;
  bool poll_all() override { return poll(); }
  void arm() override;

  bool has_unread(ProcessIndex process) const override;
  void forget(ProcessIndex process) override;

  void on_marker(ProcessIndex process, const FrameHeader& marker);
  bool has_rings() const { return !active_.empty(); }

 private:
  class Bridge;

  TcpNetwork& tcp_;
  const Directory& directory_;
  SinkOf sink_of_;
  std::unordered_map<ProcessIndex, std::unique_ptr<Bridge>> bridges_;
  std::vector<Bridge*> active_;  // those with a ring in use
};

}  // namespace mpid::transport
