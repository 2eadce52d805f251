#include "libmpi/rma/access.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace mpid::rma {
namespace {

[[gnu::noinline]] void accumulate_from_gaps(const Access& access) {
  std::array<std::byte, 8192> packed;
  const std::uint64_t step = packed.size() - (packed.size() % access.element->size());
  for (std::uint64_t offset = 0; offset < access.origin.bytes; offset += step) {
    const std::span<std::byte> piece{packed.data(), std::min(step, access.origin.bytes - offset)};
    access.origin.pack(offset, piece);
    access.op->accumulate(piece, access.target, offset, *access.element);
  }
}

}  // namespace

void update_atomically(const Access& access, UpdateLock& lock) {
  const Buffer& target = access.target;
  const Buffer& origin = access.origin;
  lock.lock();
  if (access.fetches()) copy_stream(target, access.result, target.bytes);
  if (access.kind == Access::Kind::compare_and_swap) {
    const bool equal = std::memcmp(target.base, origin.base + target.bytes, target.bytes) == 0;
    if (equal) std::memcpy(target.base, origin.base, target.bytes);
  } else if (origin.layout == nullptr) {
    access.op->accumulate({origin.base, origin.bytes}, target, 0, *access.element);
  } else {
    accumulate_from_gaps(access);
  }
  lock.unlock();
}

}  // namespace mpid::rma
