// Sleeping on a word that only this process's threads use.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <ctime>

namespace mpid::inline support {

using Futex = std::atomic<std::uint32_t>;

// Returns at once unless the word has `value`, and may return for no reason.
inline void futex_wait(Futex& word, std::uint32_t value, const timespec* timeout = nullptr) {
  ::syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, timeout, nullptr, 0);
}

inline void futex_wake_one(Futex& word) { ::syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0); }

}  // namespace mpid::inline support
