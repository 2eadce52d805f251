#include "libmpi/rma/access.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <vector>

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

void update_on_host(const Access& access) {
  const Buffer& target = access.target;
  const Buffer& origin = access.origin;
  if (access.fetches()) copy_stream(target, access.result, target.bytes);
  if (access.kind == Access::Kind::compare_and_swap) {
    const bool equal = std::memcmp(target.base, origin.base + target.bytes, target.bytes) == 0;
    if (equal) std::memcpy(target.base, origin.base, target.bytes);
  } else if (origin.layout == nullptr) {
    access.op->accumulate({origin.base, origin.bytes}, target, 0, *access.element);
  } else {
    accumulate_from_gaps(access);
  }
}

// The data, or its packed copy in `storage` if it lies on a GPU.
Buffer on_host(const Buffer& data, std::vector<std::byte>& storage) {
  if (!data.is_on_gpu()) return data;
  storage.resize(data.bytes);
  data.pack(0, storage);
  return bytes_at(storage.data(), storage.size());
}

[[gnu::noinline]] void update_through_host(Access access, UpdateLock& lock) {
  const Buffer target = access.target;
  std::vector<std::byte> operands;
  std::vector<std::byte> values;
  access.origin = on_host(access.origin, operands);
  const std::lock_guard guard(lock);
  access.target = on_host(target, values);
  update_on_host(access);
  if (target.is_on_gpu()) copy_stream(access.target, target, std::min(access.origin.bytes, target.bytes));
}

}  // namespace

void update_atomically(const Access& access, UpdateLock& lock) {
  if (access.origin.is_on_gpu() || access.target.is_on_gpu()) [[unlikely]]
    return update_through_host(access, lock);
  const std::lock_guard guard(lock);
  update_on_host(access);
}

}  // namespace mpid::rma
