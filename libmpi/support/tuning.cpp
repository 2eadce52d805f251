#include "libmpi/support/tuning.hpp"

namespace mpid::inline support {

void tune_for_this_machine() {
#if defined(__x86_64__)
  if (!__builtin_cpu_is("amd")) return;
  tuning.copying.slow_string_move_distance = 32;  // it is up to 30 times slower there
  tuning.copying.copies_in_loop = __builtin_cpu_supports("avx2");
  tuning.shm.prefetch_lead_bytes = tuning.shm.max_prefetched_bytes = 0;
  tuning.shm.shared_lines_are_slow = true;
#endif
}

}  // namespace mpid::inline support
