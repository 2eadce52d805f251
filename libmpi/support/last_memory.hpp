// Saying that memory has run out takes some, so a little is kept for that.
#pragma once

#include <cstdlib>
#include <utility>

namespace mpid::inline support {

class LastMemory {
 public:
  void set_aside() { block_ = std::malloc(16 << 10); }
  void release() { std::free(std::exchange(block_, nullptr)); }

 private:
  void* block_ = nullptr;
};

inline constinit LastMemory last_memory;

}  // namespace mpid::inline support
