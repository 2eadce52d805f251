#pragma once

#include <cstddef>
#include <cstring>
#include <utility>

#include "mpid/base/vitals.hpp"

namespace mpid {

// The MPI function that this thread is in, such as "MPI_Recv", or null.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local const char* current_call = nullptr;

inline constinit Vitals vitals_before_start{};
inline constinit Vitals* vitals = &vitals_before_start;

// The scope of one MPI function, for reports.
class CurrentCall {
 public:
  template <std::size_t size>
  explicit CurrentCall(const char (&name)[size]) : outer_(std::exchange(current_call, name)) {
    constexpr std::size_t prefix = sizeof "MPI" - 1;
    char words[(size - prefix + 7) / 8 * 8] = {};  // whole words take the fewest stores
    static_assert(sizeof words <= sizeof vitals->call);
    std::memcpy(words, name + prefix, size - prefix);
    std::memcpy(vitals->call, words, sizeof words);
  }
  CurrentCall(const CurrentCall&) = delete;
  ~CurrentCall() {
    current_call = outer_;
    vitals->call[0] = '\0';
  }

 private:
  const char* outer_;  // a user's callback may call MPI
};

}  // namespace mpid
