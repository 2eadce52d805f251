// What a transport owes the engine. docs/architecture.md says how to add one.
//
// Nothing here blocks. A network that loses a process reports it with Launcher::report_lost_link() or
// Launcher::end_job(), and drops whatever is written to that process afterwards.
#pragma once

#include <cstdint>

#include "libmpi/transport/channel.hpp"
#include "libmpi/transport/remote_memory.hpp"

namespace mpid::transport {

// All that the engine knows of how one process is reached.
struct Route {
  Channel& channel;
  RemoteMemory* memory = nullptr;  // null if the network has none
  bool is_slow = false;            // a round trip costs more than a copy of a long message
};

class Network {
 public:
  virtual ~Network() = default;

  // Whether it can carry frames to that process. Both processes must get the same answer, unless the channel can fall
  // back on TCP.
  virtual bool reaches(ProcessIndex process) const = 0;
  // Called once for each process, before its first frame in either direction. The network owns the channel.
  virtual Channel& connect(ProcessIndex process) = 0;
  virtual RemoteMemory* remote_memory() { return nullptr; }

  // Both pass what has arrived to its sink, and return whether anything moved. poll() is the quick look of a rank that
  // spins, and may overlook something. poll_all() follows each poll of the socket set, and overlooks nothing.
  virtual bool poll() = 0;
  virtual bool poll_all() = 0;
  // Called before the last poll_all() of a rank that is going to sleep. Whatever happens after it must make one of the
  // network's descriptors in the socket set ready, or ring the rank's bell.
  virtual void arm() {}
  // Called a few times a second in a rank that waits, for timeouts.
  virtual void tick(std::int64_t /*now_ns*/) {}

  // Whether a device has yet to finish something. That may end a wait, so the rank is not deadlocked.
  virtual bool has_work_in_flight() const { return false; }

  // The process has died, or is cut off for good, and the job goes on. Nothing more may be taken from it, and it must
  // block nobody. It is not called during a poll.
  virtual void lose(ProcessIndex /*process*/) {}

  // Processes of other worlds leave while we go on. Their goodbye travels over TCP, and must not overtake their frames.
  // This is called before ours until it returns true: all that we have written to them will arrive without us.
  virtual bool prepare_goodbye() { return true; }
  // Whether frames are still to come from one that has said goodbye.
  virtual bool has_unread(ProcessIndex /*process*/) const { return false; }
  // Frees the channel of one that has gone. It is not called during a poll.
  virtual void forget(ProcessIndex /*process*/) {}
};

}  // namespace mpid::transport
