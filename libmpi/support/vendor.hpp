#pragma once

namespace mpid::inline support {

// Some ways of copying that are best elsewhere are slow on AMD's processors.
inline bool is_amd() {
#if defined(__x86_64__)
  return __builtin_cpu_is("amd");
#else
  return false;
#endif
}

}  // namespace mpid::inline support
