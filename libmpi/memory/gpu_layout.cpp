#include "libmpi/memory/gpu_layout.hpp"

#include <algorithm>

#include "libmpi/memory/allocation.hpp"
#include "libmpi/memory/gpu.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::memory {
namespace {

class Contiguous final : public GpuLayout {
 public:
  constexpr Contiguous() : GpuLayout(Kind::contiguous_on_gpu) {}

  Gpu& gpu_of(const std::byte* base, std::uint64_t /*bytes*/) const override { return Gpu::of(base); }

  void start(Gpu& gpu, Way way, const Buffer& data, std::uint64_t offset, std::span<std::byte> packed) const override {
    way == Way::pack ? gpu.start_copy(packed.data(), data.base + offset, packed.size())
                     : gpu.start_copy(data.base + offset, packed.data(), packed.size());
  }
};

constexpr Contiguous contiguous;

// A stream, from some offset on.
struct Position {
  Buffer data;
  std::uint64_t offset = 0;
  Gpu* gpu = data.is_on_gpu() ? &gpu_of(data) : nullptr;

  std::span<std::byte> bytes(std::uint64_t count) const { return {data.base + offset, count}; }

  // Both wait.
  void read(std::span<std::byte> piece) const {
    if (gpu == nullptr) return data.pack(offset, piece);
    start_packing(*gpu, data, offset, piece);
    gpu->finish();
  }
  void write(std::span<std::byte> piece) const {
    if (gpu == nullptr) return data.unpack(offset, piece);
    start_unpacking(*gpu, data, offset, piece);
    gpu->finish();
  }
};

// The driver copies between any two addresses, but a kernel reaches only its own GPU's memory and pinned memory.
void transfer(Position from, Position to, std::uint64_t bytes) {
  if (bytes == 0) return;
  const bool is_one_gpu = from.gpu == to.gpu;
  if (from.gpu != nullptr && to.data.is_contiguous() && (is_one_gpu || from.data.is_contiguous()))
    return from.read(to.bytes(bytes));
  if (to.gpu != nullptr && from.data.is_contiguous() && (is_one_gpu || to.data.is_contiguous()))
    return to.write(from.bytes(bytes));
  const std::uint64_t step = std::min(bytes, tuning.gpu.piece_bytes);
  Gpu& gpu = from.gpu != nullptr ? *from.gpu : *to.gpu;
  const Block between = gpu.take(is_one_gpu ? Block::Place::device : Block::Place::pinned, step);
  for (; bytes > 0; bytes -= std::min(bytes, step), from.offset += step, to.offset += step) {
    const std::span piece{between.start(), std::min(bytes, step)};
    from.read(piece);
    to.write(piece);
  }
}

}  // namespace

void GpuLayout::pack(const std::byte* base, std::uint64_t offset, std::span<std::byte> piece) const {
  transfer({{const_cast<std::byte*>(base), offset + piece.size(), this}, offset},
           {bytes_at(piece.data(), piece.size())}, piece.size());
}

void GpuLayout::unpack(std::byte* base, std::uint64_t offset, std::span<const std::byte> piece) const {
  transfer({bytes_at(piece.data(), piece.size())}, {{base, offset + piece.size(), this}, offset}, piece.size());
}

void GpuLayout::copy(const Buffer& from, const Buffer& to, std::uint64_t bytes) const {
  if (bytes != 0) transfer({from}, {to}, bytes);
}

Buffer gpu_bytes_at(const void* address, std::uint64_t bytes) {
  return {static_cast<std::byte*>(const_cast<void*>(address)), bytes, &contiguous};
}

Buffer located_bytes_at(const void* address, std::uint64_t bytes) {
  return bytes != 0 && may_have_driver() && take_if_on_gpu(address) ? gpu_bytes_at(address, bytes)
                                                                    : bytes_at(address, bytes);
}

}  // namespace mpid::memory
