// All networks of this process, and the launcher's messages: which network reaches a process, and one poll and one
// sleep for all of them.
//
// Shared memory always exists, since the rank's doorbell lies in it. TCP starts when a process is out of its reach.
// With it start the bridges to other worlds (shm/bridges.hpp), and a fabric (fabric.hpp) if the node has one.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "libmpi/bootstrap/launcher.hpp"
#include "libmpi/transport/directory.hpp"
#include "libmpi/transport/network.hpp"
#include "libmpi/transport/self_channel.hpp"
#include "libmpi/transport/shm/bell.hpp"
#include "libmpi/transport/shm/segment.hpp"
#include "libmpi/transport/shm/shm_network.hpp"
#include "libmpi/transport/socket_set.hpp"

namespace mpid::transport {

class Bridges;
class Fabric;
struct FabricType;
class TcpNetwork;

class Networks final : SocketHandler {
 public:
  static Result<std::unique_ptr<Networks>> open(bootstrap::Launcher& launcher, SinkOf sink_of);
  Networks(bootstrap::Launcher& launcher, Segment segment, SinkOf sink_of);
  ~Networks();

  Directory& directory() { return directory_; }
  Vitals& own_vitals() const { return segment_.own_vitals(); }
  Result<SocketSet*> sockets();  // opens the set

  Route connect(ProcessIndex process);  // once for each process
  bool has_fabric() const { return fabric_ != nullptr; }
  RemoteMemory* device_memory();  // the fabric's, or null
  // Whether it is this process, or frames reach it through shared memory.
  bool shares_memory(ProcessIndex process) const { return process == own_process() || shm_.reaches(process); }

  // One quick look. Sockets cost system calls, so not every look includes them.
  [[gnu::always_inline]] bool poll() {
    const bool moved = shm_.poll();
    return sockets_.is_open() || mail_.load(std::memory_order_relaxed) != 0 ? poll_others(moved) || moved : moved;
  }
  bool poll_all();
  bool has_work_in_flight() const;

  // To sleep without missing anything: arm(), poll_all(), sleep() if nothing has moved, and disarm().
  void arm() { bell_.arm(); }
  void sleep(int timeout_ms) const { bell_.sleep(timeout_ms); }  // needs no lock
  void disarm() { bell_.disarm(); }
  // The same for the helper thread (bell.hpp).
  void arm_for_helper() { bell_.arm_for_helper(); }
  void sleep_as_helper() const { bell_.sleep_as_helper(tick_ms); }
  void rouse_helper() { bell_.rouse_helper(); }
  void wake(ProcessIndex process);  // does nothing unless it is on this node

  // Runs the timeouts. The caller sleeps for at most `tick_ms`.
  static constexpr int tick_ms = 500;
  void tick(std::int64_t now_ns);

  // Processes of different worlds meet over TCP.
  Result<EndpointAddress> own_endpoint();
  Result<ProcessIndex> learn(const EndpointAddress& endpoint);
  void forget_departed(FunctionRef<bool(ProcessIndex)> release);  // see TcpNetwork; not during a poll

  void note_all_asleep();  // every rank of our job sleeps in MPI, so none is too busy to accept a connection
  void expect_world_to_leave();
  enum class Audience : std::uint8_t { other_worlds, all };
  bool say_goodbye(Audience audience);  // call it until it returns true
  bool has_left(ProcessIndex process);
  bool has_exited_here(ProcessIndex process) const;  // for one that shares memory with us, in whatever way
  void lose(ProcessIndex process);                   // see Network

 private:
  ProcessIndex own_process() const { return launcher_.welcome.rank; }

  Result<void> reach_own_world();
  Result<void> start_tcp();
  Result<void> look_for_fabric();
  Result<void> start_fabric(const FabricType& type);
  bool has_unread(ProcessIndex process) const;
  bool poll_others(bool shm_moved);
  bool poll_tcp(bool shm_moved);
  bool poll_fabric(bool shm_moved);
  bool poll_sockets();
  bool read_mail();
  void take_endpoint(const wire::Endpoint& endpoint);
  bool on_ready(std::uint32_t events) override;

  bootstrap::Launcher& launcher_;
  SinkOf sink_of_;
  Directory directory_;
  Segment segment_;
  std::atomic<std::uint32_t>& mail_;  // set when the launcher has written to us
  SocketSet sockets_;
  Bell bell_;
  ShmNetwork shm_;
  std::unique_ptr<TcpNetwork> tcp_;
  std::unique_ptr<Bridges> bridges_;
  std::unique_ptr<Fabric> fabric_;
  std::vector<Network*> all_{&shm_};  // the most preferred first
  SelfChannel self_;
  bool has_shm_peers_;
  bool has_looked_for_fabric_ = false;
  std::uint32_t polls_ = 0;
  std::int64_t next_tick_ns_ = 0;
};

}  // namespace mpid::transport
