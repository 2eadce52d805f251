// The few things that differ between processors.
#pragma once

#include <cstddef>

namespace mpid::inline support {

inline constexpr std::size_t cache_line_bytes = 64;

// For each turn of a spin loop.
inline void cpu_relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Starts to take a line from the other cores' caches. GCC would emit this instruction only for a named processor.
inline void prefetch_for_writing(const std::byte* line) {
#if defined(__x86_64__)
  asm("prefetchw (%0)" : : "r"(line));
#else
  __builtin_prefetch(line, 1);
#endif
}

}  // namespace mpid::inline support
