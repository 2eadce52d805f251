#include "libmpi/support/streaming_copy.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "libmpi/support/cpu.hpp"

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

namespace mpid {

void copy_past_cache(std::byte* to, std::span<const std::byte> from) {
  std::size_t done = 0;
#if defined(__x86_64__)
  done = std::min(-reinterpret_cast<std::uintptr_t>(to) % cache_line_bytes, from.size());
  std::copy_n(from.data(), done, to);
  for (; done + cache_line_bytes <= from.size(); done += cache_line_bytes) {
    const auto* source = reinterpret_cast<const __m128i*>(from.data() + done);
    auto* target = reinterpret_cast<__m128i*>(to + done);
#pragma GCC unroll 4
    for (int part = 0; part < 4; ++part) _mm_stream_si128(target + part, _mm_loadu_si128(source + part));
  }
  _mm_sfence();
#endif
  std::copy_n(from.data() + done, from.size() - done, to + done);
}

}  // namespace mpid
