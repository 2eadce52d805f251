#include "libmpi/coll/scratch.hpp"

#include "libmpi/memory/gpu.hpp"
#include "libmpi/memory/gpu_layout.hpp"
#include "libmpi/support/error.hpp"

namespace mpid::coll {

std::byte* Scratch::take_from(memory::Gpu& gpu, std::size_t bytes) try {
  return on_gpus_.emplace_back(gpu.take(memory::Block::Place::device, bytes)).start();
} catch (const MpiError&) {
  return take(bytes);
}

Buffer Scratch::take_near(const Buffer& data, std::size_t bytes) try {
  if (!data.is_on_gpu()) return bytes_at(take(bytes), bytes);
  return memory::located_bytes_at(take_from(memory::gpu_of(data), bytes), bytes);
} catch (const MpiError&) {
  return bytes_at(take(bytes), bytes);
}

}  // namespace mpid::coll
