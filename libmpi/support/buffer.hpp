// Data in a process's memory, seen as the stream of bytes that travels. It owns nothing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace mpid::inline support {

using Count = std::int64_t;

// As memcpy, but without its slow cases (Tuning::Copying).
void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes);

class Object;
struct Buffer;

// Where the bytes of a stream lie, relative to a base address, which may be null. No call may throw, wait or call a
// user's function, unless the bytes lie on a GPU (memory/gpu_layout.hpp). Transports move a stream once, in order, in
// pieces that start at multiples of 64 bytes.
class Layout {
 public:
  enum class Kind : std::uint8_t { on_host, contiguous_on_gpu, scattered_on_gpu };
  const Kind layout_kind;

  virtual void pack(const std::byte* base, std::uint64_t offset, std::span<std::byte> piece) const = 0;
  virtual void unpack(std::byte* base, std::uint64_t offset, std::span<const std::byte> piece) const = 0;
  // As copy_stream(), where both have a layout and one has this.
  virtual void copy(const Buffer& from, const Buffer& to, std::uint64_t bytes) const;
  virtual const Object* owner() const { return nullptr; }  // the datatype that it lives as long as

 protected:
  constexpr explicit Layout(Kind kind = Kind::on_host) : layout_kind(kind) {}
  ~Layout() = default;
};

struct Buffer {
  std::byte* base = nullptr;
  std::uint64_t bytes = 0;
  const Layout* layout = nullptr;  // null if the bytes are contiguous from `base` on, in the host's memory

  bool is_on_gpu() const { return layout != nullptr && layout->layout_kind != Layout::Kind::on_host; }
  bool is_contiguous() const { return layout == nullptr || layout->layout_kind == Layout::Kind::contiguous_on_gpu; }
  Buffer part(std::uint64_t offset, std::uint64_t count) const {
    return {base + offset, count, layout};
  }  // if contiguous

  void pack(std::uint64_t offset, std::span<std::byte> piece) const {
    if (piece.empty()) return;
    if (layout != nullptr) return layout->pack(base, offset, piece);
    copy_bytes(piece.data(), base + offset, piece.size());
  }
  void unpack(std::uint64_t offset, std::span<const std::byte> piece) const {
    if (piece.empty()) return;
    if (layout != nullptr) return layout->unpack(base, offset, piece);
    copy_bytes(base + offset, piece.data(), piece.size());
  }
};

// One type serves both directions; a send never writes.
inline Buffer bytes_at(const void* address, std::uint64_t bytes) {
  return {static_cast<std::byte*>(const_cast<void*>(address)), bytes};
}

template <class T>
Buffer bytes_of(const T& value) {
  return bytes_at(&value, sizeof value);
}

// Copies the first `bytes` of one stream to another.
void copy_stream(const Buffer& from, const Buffer& to, std::uint64_t bytes);

}  // namespace mpid::inline support
