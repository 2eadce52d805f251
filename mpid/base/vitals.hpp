#pragma once

#include <atomic>
#include <cstdint>

namespace mpid {

enum class TransportKind : std::uint8_t;  // job_settings.hpp

// A rank's status on the board (board.hpp). Only the rank writes it, and the supervisor reads it only a few times a
// second, so it stays in the rank's cache. It can still be read after the rank has crashed.
struct alignas(128) Vitals {
  // The latest MPI function, without its "MPI". The underscore that is left turns into a NUL when the function returns.
  // The supervisor may read it half written.
  char call[40];
  // Not 0 while the rank is in a wait in which it has gone to sleep. Each such wait has a different number.
  std::atomic<std::uint64_t> sleeping_wait;
  std::atomic<std::uint64_t> waited_ns;
  std::uint64_t bytes_sent[4];                 // by TransportKind
  std::atomic<std::uint32_t> waiting_threads;  // in MPI, awake or asleep. Other ranks read it too

  std::uint64_t& bytes_by(TransportKind kind) { return bytes_sent[static_cast<int>(kind)]; }
};

}  // namespace mpid
