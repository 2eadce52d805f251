// The C++ types of the scalars that the language has no name for.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace mpid::datatype {

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

#if defined(__x86_64__)
using Real16 = _Float16;
using Real128 = __float128;
#else
using Real16 = __fp16;
using Real128 = long double;
#endif

// bfloat16: the upper half of a float, rounded to the nearest, or else to the even one.
struct BrainFloat {
  BrainFloat() = default;
  explicit BrainFloat(float value) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    bits =
        __builtin_isnan(value) != 0 ? 0x7fff : static_cast<std::uint16_t>((word + 0x7fff + ((word >> 16) & 1)) >> 16);
  }
  operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

  std::uint16_t bits;
};

// Packed values may lie at any alignment.
template <class T>
T load_unaligned(const std::byte* from) {
  T value;
  std::memcpy(static_cast<void*>(&value), from, sizeof value);
  return value;
}

template <class T>
void store_unaligned(std::byte* to, const T& value) {
  std::memcpy(to, &value, sizeof value);
}

}  // namespace mpid::datatype
