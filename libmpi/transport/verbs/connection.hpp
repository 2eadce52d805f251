// The channel to one process: over TCP at first, and over a queue pair once that is known to work.
//
// Connecting queue pairs takes both processes, and a send must not wait for a rank that computes. So the first frames
// go over TCP, and between them go these markers. Both ends do the same:
//
//   wanted               before the first frame. A process that does not use verbs ignores it, and costs us nothing
//   endpoint{Endpoint}   on `wanted` or `endpoint`, once for each lane
//   connected            on `endpoint`. Only now may the other end send, or its packets would be dropped
//   (a probe, on verbs)  on `connected`. It takes full-sized packets, and so finds a wrong MTU
//   switched             once a lane's probe is acknowledged and the peer's has come: our last frame on TCP
//   failed               if a lane fails before that
//
// The ranks of a node take its rails in turn as their home, and a pair begins with the lane on the higher rank's. Each
// sends its frames on the first lane that is ready. The others are opened if that one fails, and for the first long
// read. Atomics all take the lane on the target's home, since two devices are not atomic against each other.
//
// If all lanes fail, the frames of both stay on TCP, since a queue pair that has failed receives no more. Where the
// user has not allowed TCP, they wait for `switched` instead, and a failure ends the job. The TCP connection stays
// open, and tells of a peer's death.
//
// On verbs a frame is one send for each piece of its payload, and the first has the header in front. An empty send is
// the farewell to a process of another world: it follows our last frame, and the goodbye on TCP waits for it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "libmpi/transport/busy_list.hpp"
#include "libmpi/transport/fabric.hpp"
#include "libmpi/transport/handover.hpp"
#include "libmpi/transport/verbs/copies.hpp"

namespace mpid::transport::verbs {

// What the connections of a process have in common.
struct Shared : FabricContext {
  const Devices& devices;
  Registrar& registrar;
  Rail home = 0;
  std::array<std::unordered_map<std::uint32_t, Lane*>, max_rails> by_queue_pair;
  BusyList<Connection> busy;
  std::size_t receiving_on_verbs = 0;
};

class Connection final : public Channel {
 public:
  Connection(Shared& shared, ProcessIndex process, Channel& tcp);

  bool write(OutgoingFrame& frame) override;
  bool try_write(const FrameHeader& header, const Buffer& payload) override;

  bool is_ready() const { return stage_ == Stage::ready; }  // for the next two
  bool prepare_atomics();                                   // returns whether copy() takes them
  void copy(Copies::Order order);

  void on_marker(const FrameHeader& header);
  void on_received(Lane& lane, std::span<const std::byte> bytes);
  void give_up(Lane& lane, const RdmaProblem& problem);

  // For the BusyList.
  bool advance();
  bool has_work() const;
  bool is_busy = false;

  bool say_farewell();  // until it returns true
  bool has_unread() const;
  void close();

 private:
  enum class Stage : std::uint8_t { silent, asked, ready, failed };
  enum class Step : std::uint8_t { wanted, endpoint, connected, switched, failed };
  struct Marker;

  ProcessId id() const { return shared_.directory.id_of(process_); }
  bool may_use_tcp() const { return shared_.may_use_tcp || is_foreign_; }  // the other job may have no fabric
  bool has_left() const { return is_foreign_ && shared_.has_left(process_); }

  void open_lane(Rail rail);  // unless it exists
  void open_all_lanes();
  void connect(Lane& lane, const Marker& marker);
  void switch_to(Lane& lane);
  void go_on_with_other_lanes();
  void fail();
  std::string describe_failure() const;
  void report_failure() const;
  void warn(std::string_view consequence) const;
  void say(Step step, Rail rail = 0);
  bool flush_markers();
  bool write_on_tcp(OutgoingFrame& frame);
  bool write_on_verbs(OutgoingFrame& frame);
  void deliver(std::span<const std::byte> bytes);
  void become_busy() { shared_.busy.add(*this); }

  Shared& shared_;
  ProcessIndex process_;
  Handover tcp_;
  bool is_foreign_;
  Lanes lanes_;
  Lane* main_ = nullptr;  // that of our frames, once we are ready
  Rail rails_ = 0;        // that both have
  Rail peers_home_ = 0;
  Copies copies_{shared_.registrar, lanes_};

  Stage stage_ = Stage::silent;
  bool sends_on_verbs_ = false;

  bool is_parting_ = false;
  std::uint64_t farewell_work_ = 0;
  RdmaProblem problem_;                     // of the latest lane that has failed at our end; empty if none has
  std::optional<std::int64_t> verdict_ns_;  // when that is reported

  bool has_peers_farewell_ = false;
  bool receives_on_verbs_ = false;
  std::vector<std::vector<std::byte>> early_;  // what has overtaken the peer's `switched`
};

using Connections = std::unordered_map<ProcessIndex, Connection>;

}  // namespace mpid::transport::verbs
