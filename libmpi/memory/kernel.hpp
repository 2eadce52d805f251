// Our kernels are PTX, which the driver compiles for its device on first use.
//
// A kernel is a loop whose body runs once for each %index below a count, in any order. The body finds its 64-bit
// arguments in %argument0 and on. It may use the registers %p and %q (predicates), %h (16 bits), %r0 to %r3 (32 bits)
// and %d0 to %d9 (64 bits).
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace mpid::memory {

inline constexpr std::size_t max_kernel_arguments = 4;

inline std::uint64_t as_argument(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

std::string kernel_text(const std::string& name, std::size_t arguments, const std::string& body);

}  // namespace mpid::memory
