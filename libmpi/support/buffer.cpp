#include "libmpi/support/buffer.hpp"

#include <algorithm>

namespace mpid {

void copy_stream(const Buffer& from, const Buffer& to, std::uint64_t bytes) {
  if (from.layout == nullptr) return to.unpack(0, {from.base, bytes});
  if (to.layout == nullptr) return from.pack(0, {to.base, bytes});
  alignas(64) std::byte staging[8192];
  for (std::uint64_t offset = 0; offset < bytes; offset += sizeof staging) {
    const std::span<std::byte> piece{staging, std::min<std::uint64_t>(sizeof staging, bytes - offset)};
    from.pack(offset, piece);
    to.unpack(offset, piece);
  }
}

}  // namespace mpid
