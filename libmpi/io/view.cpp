#include "libmpi/io/view.hpp"

#include <algorithm>
#include <limits>

#include "libmpi/datatype/pattern.hpp"
#include "libmpi/support/error.hpp"

namespace mpid {
namespace {

constexpr Count unlimited = std::numeric_limits<Count>::max();

struct Survey {
  Count runs = 1;
  Count reach = 0;  // from the first byte to behind the last
  bool ascending = true;
};

Survey survey(const Pattern* pattern, Count bytes) {
  if (pattern == nullptr) return {.reach = bytes};
  if (pattern->items_alike() && pattern->offsets.empty()) {
    const Survey item = survey(pattern->inner.get(), pattern->item_bytes);
    return {.runs = pattern->count * item.runs,
            .reach = pattern->offset_of(pattern->count - 1) + item.reach,
            .ascending = item.ascending && pattern->stride >= item.reach};
  }
  Survey all{.runs = 0};
  Survey item;
  for (Count i = 0; i < pattern->count; ++i) {
    if (i == 0 || !pattern->items_alike()) item = survey(pattern->inner_of(i), pattern->bytes_of(i));
    all.ascending = all.ascending && item.ascending && pattern->offset_of(i) >= all.reach;
    all.runs += item.runs;
    all.reach = pattern->offset_of(i) + item.reach;
  }
  return all;
}

}  // namespace

View::View() : View(0, predefined_type(TypeId::byte), predefined_type(TypeId::byte), find_representation("native")) {}

View::View(Count displacement, const Datatype& etype, const Datatype& filetype, const Representation& representation)
    : displacement_(displacement),
      etype_(etype),
      filetype_(filetype),
      representation_(&representation),
      tile_(representation.in_file(filetype)),
      etype_bytes_(representation.in_file(etype)->size()) {
  if (displacement < 0) fail(ErrorCode::arg, "the displacement {} is negative", displacement);
  if (empty()) {
    etype_bytes_ = std::max<Count>(etype_bytes_, 1);
    return;
  }
  if (etype_bytes_ == 0 || tile_->size() % etype_bytes_ != 0) {
    fail(ErrorCode::type, "a filetype of {} bytes is not made of etypes of {}", tile_->size(), etype_bytes_);
  }
  if (tile_->true_lower_bound() < -displacement) fail(ErrorCode::type, "the filetype has data before the file's start");
  if (tile_->extent() < 0) fail(ErrorCode::type, "the filetype has the negative extent {}", tile_->extent());
  const Survey tile = survey(tile_->map().shape.pattern.get(), tile_->size());
  ascending_ = tile.ascending && tile_->extent() >= tile.reach;
  typical_run_bytes_ = tile_->dense() ? unlimited : tile_->size() / tile.runs;
}

ByteRange View::positions(Count first, Count bytes) const {
  if (first < 0) fail(ErrorCode::arg, "the offset {} is negative", first);
  ByteRange range;
  bool too_far = __builtin_mul_overflow(first, etype_bytes_, &range.begin) ||
                 __builtin_add_overflow(range.begin, bytes, &range.end);
  if (!too_far && !empty()) {
    Count reach = 0;
    too_far = __builtin_mul_overflow(range.end / tile_->size(), tile_->extent(), &reach) ||
              __builtin_add_overflow(reach, displacement_, &reach) ||
              __builtin_add_overflow(reach, tile_->true_lower_bound() + tile_->true_extent(), &reach);
  }
  if (too_far) fail(ErrorCode::arg, "the offset {} of this view lies beyond the largest possible file", first);
  return range;
}

Count View::offset_at(Count position) const {
  Count found = displacement_;
  if (!empty()) for_each_run({position, position + 1}, [&](Count offset, Count /*bytes*/) { found = offset; });
  return found;
}

void View::for_each_run(ByteRange positions, RunVisitor visit) const {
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

}  // namespace mpid
