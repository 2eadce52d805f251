// The channel to one process: over TCP at first, and over the endpoint once that is known to reach it.
//
// Most providers connect only while both processes call them, and a send must not wait for a rank that computes. So
// the first frames go over TCP, and between them go these markers. Both ends do the same:
//
//   address{part}...  hello{token}   before the first frame, or on `hello`; once
//   connected                        on `hello`: we know the peer's address, as EFA's RDMA demands of its target
//   (a probe, on the fabric)         on `connected`. It is of full size, and so finds a wrong MTU
//   receipt{count}                   on the probe
//   switched                         once both probes have arrived: our last frame on TCP
//   question, answer{count}          at any time: how many messages have arrived? (watchdog.hpp)
//
// If either probe fails, the frames of both stay on TCP. Where the user has not allowed TCP, they wait for `switched`
// instead, and a failure ends the job.
//
// On the fabric a frame is one message for each piece of its payload, and the first has the header in front. A prefix
// (frame.hpp) shares the message of the next frame. Each message starts with a Stamp. Providers keep a whole buffer for
// each message that we have not taken in, so only a window of them may be unconfirmed. A Stamp alone confirms, if
// nothing else goes that way.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "libmpi/transport/busy_list.hpp"
#include "libmpi/transport/fabric.hpp"
#include "libmpi/transport/handover.hpp"
#include "libmpi/transport/ofi/atomics.hpp"
#include "libmpi/transport/ofi/copies.hpp"
#include "libmpi/transport/ofi/watchdog.hpp"

namespace mpid::transport::ofi {

struct Stamp {
  std::uint64_t token = 0;     // the receiver's secret for this sender. An endpoint takes messages from anybody
  std::uint32_t number = 0;    // the probe has 0. Completions may come out of order
  std::uint32_t received = 0;  // how many of the other's messages the sender has taken in
};

// What the connections of a process have in common.
struct Shared : FabricContext {
  const Endpoint& endpoint;
  WorkPool& pool;
  std::unordered_map<std::uint64_t, Connection*> by_token;
  BusyList<Connection> busy;
  std::size_t receiving_on_fabric = 0;
  std::size_t sends_under_way = 0;
  bool has_background_work = false;
  bool has_had_background_work = false;

  bool has_work() const { return sends_under_way > 0 || !busy.empty(); }
  bool reap();  // passes the operations that have ended to their connections, and returns whether there were any
  void note_unfinished_sends();
  void note_finished_sends() {
    if (sends_under_way == 0 && std::exchange(has_background_work, false)) note_background_work(false);
  }
};

class Connection final : public Channel {
 public:
  Connection(Shared& shared, ProcessIndex process, Channel& tcp);

  bool write(OutgoingFrame& frame) override;
  bool try_write(const FrameHeader& header, const Buffer& payload) override;

  bool is_ready() const { return stage_ == Stage::ready; }  // for these two
  void copy(Copies::Direction direction, const Buffer& local, RemoteAddress remote, RemoteMemory::Done done);
  void apply(const Atomic& atomic, RemoteAddress word, std::uint64_t& found, const RemoteMemory::Done& done);

  void on_marker(const FrameHeader& header);
  void on_received(const Stamp& stamp, std::span<const std::byte> bytes);
  void on_completion(Work& work);
  void on_failure(Work& work, const std::string& why);

  // For the BusyList.
  bool advance();
  bool has_work() const;
  bool is_busy = false;

  void tick(std::int64_t now_ns);

  bool confirm_all();  // until it returns true: the peer has all that we have sent, or has left
  void close();

 private:
  enum class Stage : std::uint8_t { silent, introduced, probe_due, probing, ready, failed };
  enum class Step : std::uint8_t;
  struct Marker;

  void say(Marker marker);
  void introduce();
  void meet(const Marker& hello);
  bool send(const FrameHeader* header, const Buffer& data, std::uint64_t offset, std::uint64_t bytes);
  bool post(Work& work, std::size_t bytes);
  void send_probe();
  void post_accesses(bool has_moved);
  void nudge();
  bool send_stamp();
  bool owes_stamp() const;
  bool has_accesses() const { return !copies_.empty() || !atomics_.empty(); }
  bool write_on_fabric(OutgoingFrame& frame);
  void deliver(std::span<const std::byte> bytes);
  void deliver_early();
  void note_receipt(std::uint32_t count);
  void stop();
  void suspect(const std::string& why);
  void fail(const std::string& why);
  void become_busy() { shared_.busy.add(*this); }

  Shared& shared_;
  ProcessIndex process_;
  Handover tcp_;
  Copies copies_;
  Atomics atomics_;
  Watchdog watchdog_;

  Stage stage_ = Stage::silent;
  bool sends_on_fabric_ = false;
  bool receives_on_fabric_ = false;
  bool is_blocked_ = false;  // there was no room for the latest send
  bool is_closed_ = false;
  std::optional<FrameHeader> prefix_;
  std::string suspicion_;  // an error that may only mean that the peer has finalised

  std::string peers_address_;
  fi_addr_t peer_ = FI_ADDR_NOTAVAIL;
  std::uint64_t peers_token_ = 0;

  // These count messages, and wrap around.
  std::uint32_t sent_ = 0;
  std::uint32_t confirmed_ = 0;
  std::uint32_t received_ = 0;
  std::uint32_t told_ = 0;  // of `received_`, in our latest Stamp
  bool has_peers_probe_ = false;
  std::map<std::uint32_t, std::vector<std::byte>> early_;  // what has overtaken another message, or `switched`

  std::size_t sends_under_way_ = 0;
  std::uint64_t progress_ = 0;
  std::int64_t next_nudge_ns_ = 0;
};

}  // namespace mpid::transport::ofi
