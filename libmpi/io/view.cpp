#include "libmpi/io/view.hpp"

#include <algorithm>
#include <limits>

#include "libmpi/datatype/pattern.hpp"
#include "libmpi/support/error.hpp"

namespace mpid::io {
namespace {

constexpr Count unlimited = std::numeric_limits<Count>::max();

// The number of runs in a type, and whether they are in order. Distances count from the type's first byte.
struct RunSummary {
  Count runs = 1;
  Count last_start = 0;
  Count last_end = 0;
  bool ordered = true;   // no run starts before the one that it follows
  bool disjoint = true;  // nor before that one ends

  void append(const RunSummary& item, Count offset) {
    ordered = ordered && item.ordered && offset >= last_start;
    disjoint = disjoint && item.disjoint && offset >= last_end;
    runs += item.runs;
    last_start = offset + item.last_start;
    last_end = offset + item.last_end;
  }
};

RunSummary summarize(const datatype::Pattern* pattern, Count bytes) {
  if (pattern == nullptr) return {.last_end = bytes};
  RunSummary item = summarize(pattern->inner_of(0), pattern->bytes_of(0));
  RunSummary all = item;
  if (pattern->uniform_items() && pattern->offsets.empty()) {
    all.append(item, pattern->stride);  // the second item shows how all of them follow each other
    const Count last = pattern->offset_of(pattern->count - 1);
    return {pattern->count * item.runs, last + item.last_start, last + item.last_end, all.ordered, all.disjoint};
  }
  for (Count i = 1; i < pattern->count; ++i) {
    if (!pattern->uniform_items()) item = summarize(pattern->inner_of(i), pattern->bytes_of(i));
    all.append(item, pattern->offset_of(i));
  }
  return all;
}

RunSummary checked_summary(const datatype::Datatype& type, const char* role, bool writable) {
  const RunSummary found = summarize(type.map().shape.pattern.get(), type.size());
  if (type.true_lower_bound() < 0) fail(ErrorCode::io, "the {} has a negative displacement", role);
  if (!found.ordered) fail(ErrorCode::io, "the {}'s displacements decrease", role);
  if (writable && !found.disjoint)
    fail(ErrorCode::io, "the {} overlaps itself, and the file is open for writing", role);
  return found;
}

[[noreturn]] void fail_too_far(Count offset) {
  fail(ErrorCode::arg, "the offset {} of this view lies beyond the largest possible file", offset);
}

}  // namespace

View::View()
    : View(0, datatype::predefined_type(datatype::TypeId::byte), datatype::predefined_type(datatype::TypeId::byte),
           find_representation("native"), false) {}

View::View(Count displacement, const datatype::Datatype& etype, const datatype::Datatype& filetype,
           const Representation& representation, bool writable)
    : displacement_(displacement),
      etype_(etype),
      filetype_(filetype),
      representation_(&representation),
      tile_(representation.in_file(filetype)) {
  if (displacement < 0) fail(ErrorCode::arg, "the displacement {} is negative", displacement);
  const Ref<const datatype::Datatype> unit = representation.in_file(etype);
  checked_summary(*unit, "etype", writable);
  etype_bytes_ = std::max<Count>(unit->size(), 1);
  if (empty()) return;
  if (unit->size() == 0 || tile_->size() % etype_bytes_ != 0) {
    fail(ErrorCode::type, "a filetype of {} bytes is not made of etypes of {}", tile_->size(), unit->size());
  }
  if (tile_->extent() < 0) fail(ErrorCode::io, "the filetype has the negative extent {}", tile_->extent());
  const RunSummary tile = checked_summary(*tile_, "filetype", writable);
  ascending_ = tile.disjoint && tile_->extent() >= tile.last_end;
  typical_run_bytes_ = tile_->dense() ? unlimited : tile_->size() / tile.runs;
}

Count View::position_of(Count etype) const {
  if (etype < 0) fail(ErrorCode::arg, "the offset {} is negative", etype);
  Count position = 0;
  if (__builtin_mul_overflow(etype, etype_bytes_, &position)) fail_too_far(etype);
  return positions(position, 0).begin;
}

ByteRange View::positions(Count first, Count bytes) const {
  ByteRange range{.begin = first};
  bool too_far = first < 0 || __builtin_add_overflow(first, bytes, &range.end);
  if (!too_far && !empty()) {
    Count reach = 0;
    too_far = __builtin_mul_overflow(range.end / tile_->size(), tile_->extent(), &reach) ||
              __builtin_add_overflow(reach, displacement_, &reach) ||
              __builtin_add_overflow(reach, tile_->true_lower_bound() + tile_->true_extent(), &reach);
  }
  if (too_far) fail_too_far(first / etype_bytes_);
  return range;
}

Count View::offset_at(Count position) const {
  Count found = displacement_;
  if (!empty()) for_each_run({position, position + 1}, [&](Count offset, Count /*bytes*/) { found = offset; });
  return found;
}

void View::for_each_run(ByteRange positions, datatype::RunVisitor visit) const {
  tile_->for_each_run(positions.begin, positions.bytes(),
                      [&](Count offset, Count bytes) { visit(displacement_ + offset, bytes); });
}

ByteRange View::offsets_around(ByteRange positions) const {
  if (ascending_) return {offset_at(positions.begin), offset_at(positions.end - 1) + 1};
  const auto start_of_tile = [&](Count position) {
    return displacement_ + (position / tile_->size() * tile_->extent()) + tile_->true_lower_bound();
  };
  return {start_of_tile(positions.begin), start_of_tile(positions.end - 1) + tile_->true_extent()};
}

Count View::position_at(Count offset, ByteRange positions) const {
  if (positions.bytes() == 0 || offset_at(positions.begin) >= offset) return positions.begin;
  while (positions.bytes() > 0) {
    const Count middle = positions.begin + (positions.bytes() / 2);
    if (offset_at(middle) < offset) {
      positions.begin = middle + 1;
    } else {
      positions.end = middle;
    }
  }
  return positions.begin;
}

Count View::etypes_before(Count file_bytes) const {
  const Count start = displacement_ + tile_->true_lower_bound();
  if (empty() || file_bytes <= start) return 0;
  const Count tiles = tile_->extent() == 0 ? 1 : ((file_bytes - start) / tile_->extent()) + 1;
  Count end = 0;
  if (__builtin_mul_overflow(tiles, tile_->size(), &end)) fail(ErrorCode::io, "the view is too long to count");
  return (position_at(file_bytes, {0, end}) + etype_bytes_ - 1) / etype_bytes_;
}

}  // namespace mpid::io
