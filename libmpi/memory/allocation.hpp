// Where an address lies. Pinned memory counts as the host's, and managed memory as a GPU's.
#pragma once

#include <cstddef>
#include <cstdint>

#include "libmpi/memory/cuda.hpp"

namespace mpid::memory {

// What the driver knows of the memory at an address. All is zero for memory that it has not allocated.
struct Allocation {
  static Allocation at(const void* address);

  bool holds(const std::byte* first, std::uint64_t length) const {
    return first >= start && length <= bytes && static_cast<std::uint64_t>(first - start) <= bytes - length;
  }

  std::uint64_t id = 0;  // never used again in this process
  std::byte* start = nullptr;
  std::uint64_t bytes = 0;
  cuda::Context context = nullptr;  // none for memory from a pool, or mapped by hand
  int device_ordinal = 0;
  unsigned is_ipc_capable = 0;
};

bool is_on_gpu(const void* address);

// The same for a buffer that the program hands us. Its cudaMemcpy() and cudaMemset() may return before they are done,
// and our stream would pass them. After this, they are done and later ones do not return early.
bool take_if_on_gpu(const void* address);

}  // namespace mpid::memory
