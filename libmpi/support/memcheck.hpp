#pragma once

#include <valgrind/memcheck.h>

#include <cstddef>

namespace mpid::inline support {

// For memory that another process or a device has filled. Valgrind sees neither, and would take it for uninitialised.
inline void mark_as_written(const std::byte* start, std::size_t bytes) {
  VALGRIND_MAKE_MEM_DEFINED_IF_ADDRESSABLE(start, bytes);  // NOLINT(hicpp-no-assembler)
}

}  // namespace mpid::inline support
