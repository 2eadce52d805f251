#pragma once

#include <sys/random.h>

#include <cerrno>
#include <cstdlib>

namespace mpid::inline support {

// From the kernel, so it is fit for secrets.
template <class T>
void fill_randomly(T& value) {
  static_assert(sizeof value <= 256, "the kernel fills no more in one piece");
  while (::getrandom(&value, sizeof value, 0) < 0) {
    if (errno != EINTR) std::abort();
  }
}

}  // namespace mpid::inline support
