// What the stand-in offers to tests, besides the driver's functions.
#pragma once

#include <cstdint>

namespace stand_in {

// Since the start. The bytes are those of copies, and at least one for a kernel that touches pinned memory.
struct Counts {
  std::uint64_t within_devices = 0;
  std::uint64_t to_or_from_host = 0;
  std::uint64_t opened_handles = 0;
  std::uint64_t open_handles = 0;  // just now
};

}  // namespace stand_in

extern "C" {
void stand_in_count(stand_in::Counts* counts);
// The driver's `function` returns `error` from now on, after it has succeeded `successes` times. Error 0 ends that.
void stand_in_fail(const char* function, int error, int successes);
}
