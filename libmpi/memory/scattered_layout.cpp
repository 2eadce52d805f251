#include "libmpi/memory/scattered_layout.hpp"

#include <fmt/core.h>

#include <bit>

#include "libmpi/memory/allocation.hpp"
#include "libmpi/memory/gpu.hpp"
#include "libmpi/memory/kernel.hpp"

namespace mpid::memory {
namespace {

constexpr std::uint64_t max_unit_bytes = 8;
constexpr std::uintptr_t gpu_page_bytes = 2 << 20;  // the driver reserves addresses in such steps

// Each index copies one unit. It finds the unit's address from its position in the stream, as walk_range() of
// datatype/shape.cpp does. The arguments are the stream's first byte, the packed bytes, their position and the table.
// %d0 is the position within the pattern at %d2, and %d1 the address so far.
std::string copying_kernel(GpuLayout::Way way, std::uint64_t unit_bytes) {
  const auto word = [](PatternTable::Word which) { return which * sizeof(Count); };
  const bool packs = way == GpuLayout::Way::pack;
  return fmt::format(
      R"(  mad.lo.u64 %d0, %index, {unit}, %argument2;
  mov.u64 %d1, %argument0;
  mov.u64 %d2, %argument3;
next_pattern:
  ld.global.u64 %d3, [%d2+{starts}];
  setp.ne.u64 %p, %d3, 0;
  @%p bra listed_starts;
  ld.global.u64 %d5, [%d2+{item_bytes}];
  div.u64 %d4, %d0, %d5;
  mul.lo.u64 %d5, %d4, %d5;
  bra found_item;
listed_starts:
  add.u64 %d3, %d3, %argument3;
  mov.u64 %d4, 0;
  mov.u64 %d5, 0;
  ld.global.u64 %d6, [%d2+{count}];
bisect:
  add.u64 %d7, %d4, %d6;
  shr.u64 %d7, %d7, 1;
  setp.eq.u64 %p, %d7, %d4;
  @%p bra found_item;
  mad.lo.u64 %d8, %d7, 8, %d3;
  ld.global.u64 %d8, [%d8];
  setp.le.u64 %p, %d8, %d0;
  selp.b64 %d4, %d7, %d4, %p;
  selp.b64 %d5, %d8, %d5, %p;
  selp.b64 %d6, %d6, %d7, %p;
  bra bisect;
found_item:
  sub.u64 %d0, %d0, %d5;
  mad.lo.u64 %d9, %d4, 8, %argument3;
  ld.global.u64 %d5, [%d2+{stride}];
  mul.lo.u64 %d5, %d5, %d4;
  ld.global.u64 %d3, [%d2+{offsets}];
  setp.ne.u64 %p, %d3, 0;
  add.u64 %d3, %d3, %d9;
  @%p ld.global.u64 %d5, [%d3];
  add.u64 %d1, %d1, %d5;
  ld.global.u64 %d5, [%d2+{inner}];
  ld.global.u64 %d3, [%d2+{inners}];
  setp.ne.u64 %p, %d3, 0;
  add.u64 %d3, %d3, %d9;
  @%p ld.global.u64 %d5, [%d3];
  add.u64 %d2, %d5, %argument3;
  setp.ne.u64 %p, %d5, 0;
  @%p bra next_pattern;
  add.u64 %d1, %d1, %d0;
  mad.lo.u64 %d2, %index, {unit}, %argument1;
  ld.global.u{bits} %d3, [{from}];
  st.global.u{bits} [{to}], %d3;)",
      fmt::arg("unit", unit_bytes), fmt::arg("bits", 8 * unit_bytes), fmt::arg("count", word(PatternTable::count)),
      fmt::arg("stride", word(PatternTable::stride)), fmt::arg("offsets", word(PatternTable::offsets)),
      fmt::arg("item_bytes", word(PatternTable::item_bytes)), fmt::arg("starts", word(PatternTable::starts)),
      fmt::arg("inner", word(PatternTable::inner)), fmt::arg("inners", word(PatternTable::inners)),
      fmt::arg("from", packs ? "%d1" : "%d2"), fmt::arg("to", packs ? "%d2" : "%d1"));
}

}  // namespace

// A type of absolute addresses may join any memory. Of another, only the two ends are looked at.
const std::byte* ScatteredLayout::find_on_gpu(const std::byte* base, std::uint64_t bytes,
                                              bool (*test)(const void*)) const {
  if (base != nullptr) {
    const std::span<std::byte> span = span_of(base, items_in(bytes));
    if (test(&span.front())) return &span.front();
    return test(&span.back()) ? &span.back() : nullptr;
  }
  const std::byte* found = nullptr;
  std::uintptr_t last_page = 0;
  for_each_run(base, 0, items_in(bytes) * item_bytes_, [&](const std::byte* run, std::uint64_t /*bytes*/) {
    const std::uintptr_t page = reinterpret_cast<std::uintptr_t>(run) / gpu_page_bytes;
    if (std::exchange(last_page, page) != page && test(run)) found = run;
  });
  return found;
}

Gpu& ScatteredLayout::gpu_of(const std::byte* base, std::uint64_t bytes) const {
  return Gpu::of(find_on_gpu(base, bytes, is_on_gpu));
}

void ScatteredLayout::start(Gpu& gpu, Way way, const Buffer& data, std::uint64_t offset,
                            std::span<std::byte> packed) const {
  const std::span<std::byte> span = span_of(data.base, items_in(data.bytes));
  if (!Allocation::at(span.data()).holds(span.data(), span.size())) {
    std::byte* next = packed.data();
    return for_each_run(data.base, offset, packed.size(), [&](std::byte* run, std::uint64_t bytes) {
      way == Way::pack ? gpu.start_copy(next, run, bytes) : gpu.start_copy(run, next, bytes);
      next += bytes;
    });
  }
  const auto lock = lock_gpus();
  if (table_.gpu() != &gpu) load_table(gpu);
  const std::uint64_t arguments[] = {as_argument(data.base) + first_byte_, as_argument(packed.data()), offset,
                                     as_argument(table_.start())};
  const std::uint64_t unit_bytes = std::uint64_t{1} << std::countr_zero(all_lengths_ | arguments[0] | arguments[1] |
                                                                        offset | packed.size() | max_unit_bytes);
  gpu.start_kernel(
      fmt::format("mpid_{}{}", way == Way::pack ? "pack" : "unpack", unit_bytes),
      [&] { return copying_kernel(way, unit_bytes); }, packed.size() / unit_bytes, arguments);
}

void ScatteredLayout::load_table(Gpu& gpu) const {
  const PatternTable table = make_table();
  const std::span<const std::byte> bytes = std::as_bytes(std::span{table.words});
  Block block = gpu.take(Block::Place::device, bytes.size());
  gpu.start_copy(block.start(), bytes.data(), bytes.size());
  gpu.finish();
  table_ = std::move(block);
  first_byte_ = table.first_byte;
  all_lengths_ = table.all_lengths;
}

}  // namespace mpid::memory
