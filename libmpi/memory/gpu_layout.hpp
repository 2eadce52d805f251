// Buffers that lie on a GPU. Only the driver may touch them.
//
// Unlike other layouts these wait for the GPU, and throw if it fails. So no transport ever gets one: the engine stages
// their data (staging.hpp), or has one GPU copy from another (sharing.hpp).
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "libmpi/memory/block.hpp"
#include "libmpi/memory/driver.hpp"
#include "libmpi/support/buffer.hpp"
#include "libmpi/support/function_ref.hpp"

namespace mpid::memory {

class GpuLayout : public Layout {
 public:
  void pack(const std::byte* base, std::uint64_t offset, std::span<std::byte> piece) const final;
  void unpack(std::byte* base, std::uint64_t offset, std::span<const std::byte> piece) const final;
  void copy(const Buffer& from, const Buffer& to, std::uint64_t bytes) const final;

  // The one that works on a buffer with this layout.
  virtual Gpu& gpu_of(const std::byte* base, std::uint64_t bytes) const = 0;

  // Starts a copy between a part of the stream, from `offset` on, and memory that kernels of `gpu` can address.
  enum class Way : std::uint8_t { pack, unpack };
  virtual void start(Gpu& gpu, Way way, const Buffer& data, std::uint64_t offset,
                     std::span<std::byte> packed) const = 0;

 protected:
  using Layout::Layout;
  ~GpuLayout() = default;
};

inline const GpuLayout& gpu_layout_of(const Buffer& data) { return static_cast<const GpuLayout&>(*data.layout); }
inline Gpu& gpu_of(const Buffer& data) { return gpu_layout_of(data).gpu_of(data.base, data.bytes); }

inline void start_packing(Gpu& gpu, const Buffer& from, std::uint64_t offset, std::span<std::byte> to) {
  gpu_layout_of(from).start(gpu, GpuLayout::Way::pack, from, offset, to);
}
inline void start_unpacking(Gpu& gpu, const Buffer& to, std::uint64_t offset, std::span<std::byte> from) {
  gpu_layout_of(to).start(gpu, GpuLayout::Way::unpack, to, offset, from);
}

Buffer gpu_bytes_at(const void* address, std::uint64_t bytes);
// For the program's memory, wherever it lies.
Buffer located_bytes_at(const void* address, std::uint64_t bytes);

}  // namespace mpid::memory
