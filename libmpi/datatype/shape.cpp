// One walk over a shape serves packing, unpacking and visiting. It hands its sink the largest regular pieces it can.
#include "libmpi/datatype/shape.hpp"

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "libmpi/datatype/block_copy.hpp"
#include "libmpi/datatype/pattern.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::datatype {
namespace {

enum class Direction : std::uint8_t { pack, unpack };

// The sink that packs or unpacks. Its displacements are absolute addresses.
template <Direction direction>
class Copier {
 public:
  static constexpr bool packs = direction == Direction::pack;
  using Stream = std::conditional_t<packs, std::byte*, const std::byte*>;

  explicit Copier(Stream stream) : stream_(stream) {}

  void run(Count displacement, Count bytes) {
    if constexpr (packs) {
      copy_block(stream_, address(displacement), bytes);
    } else {
      copy_block(address(displacement), stream_, bytes);
    }
    stream_ += bytes;
  }

  void strided_runs(Count displacement, Count bytes, Count count, Count stride) {
    copy(stream_, bytes, displacement, stride, bytes, count);
    stream_ += count * bytes;
  }

  void listed_runs(Count displacement, Count bytes, std::span<const Count> offsets) {
    if constexpr (packs) {
      gather_blocks(stream_, address(displacement), offsets, bytes);
    } else {
      scatter_blocks(address(displacement), offsets, stream_, bytes);
    }
    stream_ += std::ssize(offsets) * bytes;
  }

  // `starts` has one more value than `offsets`. The loop works on a local copy, because the compiler must assume that
  // each store could change a member.
  void uneven_runs(Count displacement, std::span<const Count> offsets, const Count* starts) {
    Copier local = *this;
    for (std::size_t i = 0; i < offsets.size(); ++i) local.run(displacement + offsets[i], starts[i + 1] - starts[i]);
    *this = local;
  }

  // An array of small structures is copied field by field, so that each loop has one block size. Batches keep the data
  // in the cache. Returns false if the records do not suit that.
  bool take_records(const Pattern& record, Count displacement, Count count, Count stride) {
    const Count batch = tuning.datatype.by_field_batch_records;
    const Count record_bytes = record.start_of(record.count);
    if (!record.only_runs() || count <= record.count || record_bytes > tuning.datatype.by_field_max_record_bytes)
      return false;
    for (Count first = 0; first < count; first += batch) {
      const Count records = std::min(batch, count - first);
      for (Count field = 0; field < record.count; ++field) {
        copy(stream_ + record.start_of(field), record_bytes, displacement + (first * stride) + record.offset_of(field),
             stride, record.bytes_of(field), records);
      }
      stream_ += records * record_bytes;
    }
    return true;
  }

 private:
  // NOLINTNEXTLINE(performance-no-int-to-ptr): displacements may be relative to MPI_BOTTOM, which is null
  static std::byte* address(Count displacement) { return reinterpret_cast<std::byte*>(displacement); }

  static void copy(Stream stream, Count stream_stride, Count displacement, Count stride, Count bytes, Count count) {
    if constexpr (packs) {
      copy_strided(stream, stream_stride, address(displacement), stride, bytes, count);
    } else {
      copy_strided(address(displacement), stride, stream, stream_stride, bytes, count);
    }
  }

  Stream stream_;
};

// The sink that visits runs. It holds each run back until it knows that the next one does not continue it.
class RunMerger {
 public:
  explicit RunMerger(RunVisitor visit) : visit_(visit) {}

  void run(Count displacement, Count bytes) {
    if (displacement != start_ + bytes_) {
      flush();
      start_ = displacement;
    }
    bytes_ += bytes;
  }
  void strided_runs(Count displacement, Count bytes, Count count, Count stride) {
    if (stride == bytes) return run(displacement, count * bytes);
    for (Count i = 0; i < count; ++i) run(displacement + (i * stride), bytes);
  }
  void listed_runs(Count displacement, Count bytes, std::span<const Count> offsets) {
    for (const Count offset : offsets) run(displacement + offset, bytes);
  }
  void uneven_runs(Count displacement, std::span<const Count> offsets, const Count* starts) {
    for (std::size_t i = 0; i < offsets.size(); ++i) run(displacement + offsets[i], starts[i + 1] - starts[i]);
  }
  static bool take_records(const Pattern& /*record*/, Count /*displacement*/, Count /*count*/, Count /*stride*/) {
    return false;
  }

  void flush() {
    if (bytes_ != 0) visit_(start_, bytes_);
    bytes_ = 0;
  }

 private:
  RunVisitor visit_;
  Count start_ = 0;
  Count bytes_ = 0;
};

// The items from `first` up to `last`, all whole.
template <class Sink>
void walk_items(const Pattern& pattern, Count displacement, Count first, Count last, Sink& sink) {
  const Count count = last - first;
  if (pattern.offsets.empty() && pattern.uniform_items()) {
    const Count start = displacement + (first * pattern.stride);
    if (pattern.inner == nullptr) return sink.strided_runs(start, pattern.item_bytes, count, pattern.stride);
    if (sink.take_records(*pattern.inner, start, count, pattern.stride)) return;
  }
  if (!pattern.offsets.empty() && pattern.only_runs()) {
    const std::span<const Count> offsets = std::span{pattern.offsets}.subspan(first, count);
    if (pattern.starts.empty()) return sink.listed_runs(displacement, pattern.item_bytes, offsets);
    return sink.uneven_runs(displacement, offsets, &pattern.starts[first]);
  }
  for (Count item = first; item < last; ++item) {
    if (const Pattern* inner = pattern.inner_of(item)) {
      walk_items(*inner, displacement + pattern.offset_of(item), 0, inner->count, sink);
    } else {
      sink.run(displacement + pattern.offset_of(item), pattern.bytes_of(item));
    }
  }
}

// The stream from `begin` up to `end`: the rest of one item, whole items, and the start of another.
template <class Sink>
void walk_range(const Pattern* pattern, Count displacement, Count begin, Count end, Sink& sink) {
  if (pattern == nullptr) return sink.run(displacement + begin, end - begin);
  const auto walk_part_of = [&](Count item) {
    const Count start = pattern->start_of(item);
    walk_range(pattern->inner_of(item), displacement + pattern->offset_of(item), std::max<Count>(begin - start, 0),
               std::min(end - start, pattern->bytes_of(item)), sink);
  };
  Count first = pattern->item_at(begin);
  const Count last = pattern->item_at(end);
  if (first == last) return walk_part_of(first);
  if (pattern->start_of(first) != begin) walk_part_of(first++);
  if (first != last) walk_items(*pattern, displacement, first, last, sink);
  if (pattern->start_of(last) != end) walk_part_of(last);
}

template <class Sink>
void walk(const Shape& shape, Count extent, Count base, Count skip, Count bytes, Sink& sink) {
  if (bytes == 0) return;
  const std::shared_ptr<const Pattern> borrowed{std::shared_ptr<void>{}, shape.pattern.get()};  // owns nothing
  const Pattern endless{.stride = extent, .item_bytes = shape.bytes, .inner = borrowed};
  walk_range(&endless, base + shape.offset, skip, skip + bytes, sink);
}

}  // namespace

void pack_shape(const Shape& shape, Count extent, const std::byte* base, Count skip, std::span<std::byte> piece) {
  Copier<Direction::pack> copier{piece.data()};
  walk(shape, extent, reinterpret_cast<Count>(base), skip, std::ssize(piece), copier);
}

void unpack_shape(const Shape& shape, Count extent, std::byte* base, Count skip, std::span<const std::byte> piece) {
  Copier<Direction::unpack> copier{piece.data()};
  walk(shape, extent, reinterpret_cast<Count>(base), skip, std::ssize(piece), copier);
}

void visit_shape(const Shape& shape, Count extent, Count skip, Count bytes, RunVisitor visit) {
  RunMerger merger{visit};
  walk(shape, extent, 0, skip, bytes, merger);
  merger.flush();
}

}  // namespace mpid::datatype
