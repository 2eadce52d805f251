// Locks and fetch-and-op by the device's atomics, in which the target takes no part. gate.hpp has the protocol.
//
// They take more round trips than a message, and a rank that is inside a gate must not leave MPI for long. So each call
// here waits for its atomics, and whatever would gain nothing from them stays a message.
#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "libmpi/rma/client.hpp"
#include "libmpi/rma/window_memory.hpp"

namespace mpid::rma {

// All ranks here are those whose parts are not direct.
class DeviceAtomics {
 public:
  DeviceAtomics(const comm::Communicator& communicator, const WindowMemory& memory, Client& client)
      : communicator_(communicator), memory_(memory), client_(client) {}

  // Both return false if a command has to do it. The lock is taken only with the epoch's first access or flush, which
  // shows whether the target has to take part anyway.
  bool lock(int rank, LockKind kind);
  bool unlock(int rank);

  // Called before the client gets an access. Returns true if the access is complete.
  bool try_access(int rank, const Access& access, transport::RemoteAddress part);
  void before_flush(int rank);
  void before_flush_of_all();

 private:
  struct Lock {
    enum class Stage : std::uint8_t { due, being_taken, held };
    LockKind kind{};
    Stage stage = Stage::due;
  };
  struct Step {
    transport::RemoteAddress word;
    transport::Atomic atomic;
    std::uint64_t found = 0;
  };

  bool reaches(int rank) const;
  void take_due_lock(int rank, bool by_device);
  bool enter(int rank, transport::RemoteAddress gate, LockKind kind);
  void leave(int rank, transport::RemoteAddress gate, LockKind kind, Step* last_inside = nullptr);
  void run(int rank, std::span<Step* const> steps) const;

  const comm::Communicator& communicator_;
  const WindowMemory& memory_;
  Client& client_;
  std::map<int, Lock> locks_;
  bool has_updated_ = false;  // since the last flush; a burst of updates is faster as messages, which overlap
};

}  // namespace mpid::rma
