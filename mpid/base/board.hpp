// The memory that the ranks of one world share on one node: a Board, then one area for each rank.
//
// The supervisor creates it as a memfd of segment_bytes(), writes the version, and maps only the board. libmpi lays
// out the areas. All zeros is a valid first state, and only pages that are touched take memory. It lives until the
// last of these processes is gone.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cstddef>
#include <cstdint>

#include "mpid/base/vitals.hpp"

namespace mpid {

inline constexpr std::uint32_t board_version = 1;
inline constexpr std::uint32_t max_ranks_per_node = 4096;

// The words through which other processes wake a rank. Senders read them on every send, so the rank writes them only
// when it goes to sleep.
struct alignas(128) Doorbell {
  // NOLINTNEXTLINE(performance-enum-size): a futex word
  enum State : std::uint32_t { awake, on_futex, on_sockets, helper_on_futex };

  std::atomic<std::uint32_t> state;
  std::atomic<std::uint32_t> mail;      // the supervisor has written to the rank's socket
  std::atomic<std::uint32_t> pid;       // 0 until the rank has attached
  std::atomic<std::uint32_t> has_left;  // the supervisor has seen its program end

  void wake_futex() { ::syscall(SYS_futex, &state, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0); }

  // Wakes a rank that sleeps on the futex. One that sleeps on its sockets is woken by the supervisor's write.
  void announce_mail() {
    mail.store(1);
    std::uint32_t expected = on_futex;
    if (state.compare_exchange_strong(expected, awake)) wake_futex();
  }
};

struct Board {
  std::uint32_t version;
  Doorbell doorbells[max_ranks_per_node];
  Vitals vitals[max_ranks_per_node];
};

inline constexpr std::size_t board_bytes = std::size_t{2} << 20;
inline constexpr std::size_t rank_area_bytes = std::size_t{4} << 20;
static_assert(sizeof(Board) <= board_bytes);

constexpr std::size_t segment_bytes(std::size_t local_ranks) { return board_bytes + local_ranks * rank_area_bytes; }

}  // namespace mpid
