// Whether the program has loaded CUDA's driver. It may do so at any time, and we never do it for one that has not.
#pragma once

#include <atomic>

namespace mpid::memory {

namespace cuda {
struct Driver;
}

// The dynamic linker's pointer from the last library that is known not to be the driver to the next one.
extern constinit std::atomic<void* const*> next_library;

// The quick test for every buffer: if it fails, no buffer lies on a GPU.
inline bool may_have_driver() {
  return __atomic_load_n(next_library.load(std::memory_order_relaxed), __ATOMIC_RELAXED) != nullptr;
}

const cuda::Driver* loaded_driver();  // null if there is none

// The libraries that `load` loads stay for good, so that may_have_driver() can look past them.
void load_for_good(void (*load)());

// Whether buffers may lie on a GPU of this node. The first loads the driver to find out. The second is for answers that
// any program may get, and goes by the driver's device file.
bool has_usable_driver();
bool has_installed_driver();

}  // namespace mpid::memory
