// The layout of data with gaps on a GPU. A kernel packs and unpacks it.
#pragma once

#include <cstdint>
#include <vector>

#include "libmpi/memory/gpu_layout.hpp"

namespace mpid::memory {

// A tree of patterns as the kernel walks it. A pattern is the words below. It refers to its lists and to other patterns
// by their offset in the table, in bytes, or by 0 for none. The root comes first.
struct PatternTable {
  enum Word : std::uint8_t { count, stride, offsets, item_bytes, starts, inner, inners, words_of_pattern };

  std::vector<Count> words;
  Count first_byte = 0;   // from the base address
  Count all_lengths = 0;  // the OR of every size and offset, whose lowest bit is the most that one load may take
};

class ScatteredLayout : public GpuLayout {
 public:
  Gpu& gpu_of(const std::byte* base, std::uint64_t bytes) const final;
  void start(Gpu& gpu, Way way, const Buffer& data, std::uint64_t offset, std::span<std::byte> packed) const final;

  // The address of some byte of the stream that lies on a GPU, or null. `test` tells of an address whether it does.
  const std::byte* find_on_gpu(const std::byte* base, std::uint64_t bytes, bool (*test)(const void*)) const;

 protected:
  explicit ScatteredLayout(Count item_bytes) : GpuLayout(Kind::scattered_on_gpu), item_bytes_(item_bytes) {}
  ~ScatteredLayout() = default;

  // These tell of the stream at a base address.
  using Visitor = FunctionRef<void(std::byte* run, std::uint64_t bytes)>;
  virtual std::span<std::byte> span_of(const std::byte* base, Count items) const = 0;
  virtual void for_each_run(const std::byte* base, std::uint64_t offset, std::uint64_t bytes, Visitor visit) const = 0;
  virtual PatternTable make_table() const = 0;

 private:
  Count items_in(std::uint64_t bytes) const { return (static_cast<Count>(bytes) + item_bytes_ - 1) / item_bytes_; }
  void load_table(Gpu& gpu) const;

  Count item_bytes_;
  mutable Block table_;
  mutable Count first_byte_ = 0;
  mutable Count all_lengths_ = 0;
};

}  // namespace mpid::memory
