// All transports of this process, and the launcher's mail: which one reaches a process, and one poll and one sleep for
// all of them.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "libmpi/bootstrap/launcher.hpp"
#include "libmpi/transport/channel.hpp"
#include "libmpi/transport/directory.hpp"
#include "libmpi/transport/shm/bell.hpp"
#include "libmpi/transport/shm/segment.hpp"
#include "libmpi/transport/shm/shm_transport.hpp"
#include "libmpi/transport/socket_set.hpp"

namespace mpid::transport {

class TcpTransport;
class VerbsTransport;

class Transports final : SocketHandler {
 public:
  static Result<std::unique_ptr<Transports>> open(bootstrap::Launcher& launcher, InflowOf inflow_of);
  Transports(bootstrap::Launcher& launcher, Segment segment, InflowOf inflow_of);
  ~Transports();

  Directory& directory() { return directory_; }
  const Segment& segment() const { return segment_; }
  Bell& bell() { return bell_; }
  VerbsTransport* verbs() { return verbs_.get(); }  // null unless this process uses it

  std::optional<LocalRank> local_rank_of(ProcessIndex process) const;  // if shared memory is the way to it
  Channel& open_channel(ProcessIndex process, Inflow& inflow);         // once for each process

  Result<EndpointAddress> own_endpoint();
  Result<ProcessIndex> learn(const EndpointAddress& endpoint);
  void forget_departed(FunctionRef<bool(ProcessIndex)> release);  // see TcpTransport; not during a poll
  Result<SocketSet*> sockets();

  // One quick look. Sockets cost system calls, so not every look includes them all.
  bool poll() {
    const bool moved = shm_.poll();
    return sockets_.is_open() || mail_.load(std::memory_order_relaxed) != 0 ? poll_others(moved) || moved : moved;
  }
  bool poll_all();
  bool has_work_in_flight() const;  // a device has yet to finish something, which may end a wait

  // What must happen even while nothing moves. The caller sleeps for at most `tick_ms`.
  static constexpr int tick_ms = 500;
  void tick(std::int64_t now_ns);

  void note_all_asleep();  // the ranks of our job, so none of them keeps a caller waiting
  void expect_world_to_leave();
  enum class Audience : std::uint8_t { other_worlds, all };
  bool say_goodbye(Audience audience);  // call it until it returns true
  bool has_left(ProcessIndex process);

 private:
  Result<void> start_network();
  Result<void> start_tcp();
  Result<void> start_verbs();
  bool poll_others(bool shm_moved);
  bool poll_with_verbs(bool shm_moved);
  bool poll_sockets();
  bool read_mail();
  void take_endpoint(const wire::Endpoint& endpoint);
  bool on_ready(std::uint32_t events) override;

  bootstrap::Launcher& launcher_;
  InflowOf inflow_of_;
  Directory directory_;
  Segment segment_;
  std::atomic<std::uint32_t>& mail_;
  SocketSet sockets_;
  Bell bell_;
  ShmTransport shm_;
  bool uses_shm_;
  std::unique_ptr<TcpTransport> tcp_;
  std::unique_ptr<VerbsTransport> verbs_;
  std::vector<std::unique_ptr<Channel>> local_channels_;
  std::uint32_t looks_ = 0;
  std::int64_t next_tick_ns_ = 0;
};

}  // namespace mpid::transport
