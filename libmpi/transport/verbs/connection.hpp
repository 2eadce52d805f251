// The channel to one process: over TCP at first, and over a queue pair once that is known to work.
//
// Connecting queue pairs takes both processes, and a send must not wait for a rank that computes. So the first frames
// go over TCP, and between them go these markers. Both ends do the same:
//
//   wanted               before the first frame. A process that does not use verbs ignores it, and costs us nothing
//   endpoint{Endpoint}   on `wanted` or `endpoint`, once
//   connected            on `endpoint`. Only now may the other end send, or its packets would be dropped
//   (a probe, on verbs)  on `connected`. It takes full-sized packets, and so finds a wrong MTU
//   switched             once our probe is acknowledged and the peer's has come: our last frame on TCP
//
// If either probe fails, the frames of both stay on TCP, since a queue pair that has failed receives no more. Where the
// user has not allowed TCP, they wait for `switched` instead, and a failure ends the job. The TCP connection stays
// open, and tells of a peer's death.
//
// On verbs a frame is one send for each piece of its payload, and the first has the header in front. An empty send is
// the farewell to a process of another world: it follows our last frame, and the goodbye on TCP waits for it.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "libmpi/transport/fabric.hpp"
#include "libmpi/transport/verbs/copies.hpp"

namespace mpid::transport::verbs {

class Connection;

// What the connections of a process have in common.
struct Shared : FabricContext {
  Device& device;
  std::unordered_map<std::uint32_t, Connection*> by_queue_pair;
  std::vector<Connection*> busy;  // those that need advance()
  std::size_t receiving_on_verbs = 0;
};

class Connection final : public Channel, public QueuePair::Owner {
 public:
  Connection(Shared& shared, ProcessIndex process, Channel& tcp);

  bool write(OutgoingFrame& frame) override;
  bool try_write(const FrameHeader& header, const Buffer& payload) override;

  bool is_ready() const { return stage_ == Stage::ready; }  // for copy()
  void copy(Copies::Direction direction, const Buffer& local, RemoteAddress remote, RemoteMemory::Done done);

  void on_marker(const FrameHeader& header);
  void on_received(std::span<const std::byte> bytes);
  void on_failure(const std::string& why) override;

  bool advance();  // returns whether anything moved
  bool leave_busy_if_done();
  bool has_copies() const { return copies_ && !copies_->empty(); }

  bool say_farewell();  // until it returns true
  bool has_unread() const;
  void close();

 private:
  enum class Stage : std::uint8_t { silent, asked, created, connected, probe_due, probing, probed, ready, failed };
  enum class Step : std::uint8_t { wanted, endpoint, connected, switched };
  struct Marker;

  ProcessId id() const { return shared_.directory.id_of(process_); }
  bool may_use_tcp() const { return shared_.may_use_tcp || is_foreign_; }  // the other job may have no fabric
  bool has_left() const { return is_foreign_ && shared_.has_left(process_); }

  void create_queue_pair();
  void connect(const Marker& marker);
  void give_up(const RdmaProblem& problem);
  void report_failure() const;
  void say(Step step);
  bool flush_markers();
  bool write_on_tcp(OutgoingFrame& frame);
  bool write_on_verbs(OutgoingFrame& frame);
  void deliver(std::span<const std::byte> bytes);
  void become_busy();

  Shared& shared_;
  ProcessIndex process_;
  Channel& tcp_;
  bool is_foreign_;
  std::unique_ptr<QueuePair> pair_;
  std::unique_ptr<Copies> copies_;

  Stage stage_ = Stage::silent;
  bool sends_on_verbs_ = false;
  bool is_within_tcp_frame_ = false;
  bool is_busy_ = false;
  std::list<OutgoingFrame> markers_;

  bool is_parting_ = false;
  std::uint64_t farewell_work_ = 0;
  std::string cause_;                       // of the failure
  std::optional<std::int64_t> verdict_ns_;  // when that is reported

  bool has_peers_probe_ = false;
  bool has_peers_farewell_ = false;
  bool receives_on_verbs_ = false;
  std::vector<std::vector<std::byte>> early_;  // what has overtaken the peer's `switched`
};

using Connections = std::unordered_map<ProcessIndex, Connection>;

}  // namespace mpid::transport::verbs
