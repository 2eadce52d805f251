#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "mpid/base/vitals.hpp"

namespace mpid::inline support {

// The MPI function that this thread is in, such as "MPI_Recv", or null.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local const char* current_call = nullptr;

inline constinit Vitals vitals_before_start{};
inline constinit Vitals* vitals = &vitals_before_start;

// The scope of one MPI function, for reports.
class CurrentCall {
 public:
  template <std::size_t size>
  [[gnu::always_inline]] explicit CurrentCall(const char (&name)[size]) : outer_(std::exchange(current_call, name)) {
    constexpr std::size_t prefix = sizeof "MPI" - 1;
    static_assert((size - prefix + 7) / 8 * 8 <= sizeof vitals->call);
    // The compiler computes each word. Assembling one in memory would stall the load that reads it back.
#pragma GCC unroll 8
    for (std::size_t at = prefix; at < size; at += 8) {
      std::uint64_t word = 0;
#pragma GCC unroll 8
      for (std::size_t byte = 0; byte < 8; ++byte) {
        const std::size_t shift = 8 * (std::endian::native == std::endian::little ? byte : 7 - byte);
        if (at + byte < size) word |= static_cast<std::uint64_t>(name[at + byte]) << shift;
      }
      std::memcpy(vitals->call + (at - prefix), &word, sizeof word);
    }
  }
  CurrentCall(const CurrentCall&) = delete;
  ~CurrentCall() {
    current_call = outer_;
    vitals->call[0] = '\0';
  }

 private:
  const char* outer_;  // a user's callback may call MPI
};

}  // namespace mpid::inline support
