#pragma once

#include <cstddef>
#include <span>

namespace mpid::transport {

// Copies with stores that neither read the destination first nor fill the cache with it, where the processor has them.
void copy_past_cache(std::byte* to, std::span<const std::byte> from);

}  // namespace mpid::transport
