#include "libmpi/datatype/type_map_builder.hpp"

#include <algorithm>
#include <utility>

#include "libmpi/support/error.hpp"

namespace mpid::datatype {
namespace {

[[noreturn]] void fail_too_large() { fail(ErrorCode::arg, "the datatype's size or bounds do not fit 64 bits"); }

Count checked_difference(Count first, Count second) {
  Count difference = 0;
  if (__builtin_sub_overflow(first, second, &difference)) fail_too_large();
  return difference;
}

void lower_to(std::optional<Count>& bound, Count value) { bound = std::min(bound.value_or(value), value); }
void raise_to(std::optional<Count>& bound, Count value) { bound = std::max(bound.value_or(value), value); }

}  // namespace

Count checked_sum(Count first, Count second) {
  Count sum = 0;
  if (__builtin_add_overflow(first, second, &sum)) fail_too_large();
  return sum;
}

Count checked_product(Count first, Count second) {
  Count product = 0;
  if (__builtin_mul_overflow(first, second, &product)) fail_too_large();
  return product;
}

void TypeMapBuilder::add(const Datatype& type, const Block& block) {
  if (block.length < 0) fail(ErrorCode::arg, "the block length {} is negative", block.length);
  if (type.map().depth >= max_type_depth) fail(ErrorCode::type, "datatypes nest at most {} deep", max_type_depth);
  map_.depth = std::max(map_.depth, type.map().depth + 1);
  if ((block.length == 0 && !rules_.empty_blocks_count) || block.repeats == 0) return;

  const Count last_in_row = checked_product(block.length - 1, type.extent());
  const Count last_row = checked_product(block.repeats - 1, block.stride);
  const Count lowest =
      checked_sum(block.displacement, checked_sum(type.extent() < 0 ? last_in_row : 0, std::min<Count>(last_row, 0)));
  const Count highest =
      checked_sum(block.displacement, checked_sum(type.extent() < 0 ? 0 : last_in_row, std::max<Count>(last_row, 0)));
  add_bounds(type, lowest, highest);
  if (type.size() == 0 || block.length == 0) return;

  lower_to(data_begin_, checked_sum(lowest, type.true_lower_bound()));
  raise_to(data_end_, checked_sum(highest, type.true_lower_bound() + type.true_extent()));
  add_signature(type, checked_product(block.length, block.repeats));
  Shape shape = repeat(row_of(type, block.length), block.repeats, block.stride);
  shape.offset += block.displacement;
  shapes_.append(std::move(shape));
}

// `lowest` and `highest` are the outermost displacements of the old type.
void TypeMapBuilder::add_bounds(const Datatype& old, Count lowest, Count highest) {
  using EmptyTypes = BoundsRules::EmptyTypes;
  const TypeMap& map = old.map();
  const Count lower = checked_sum(lowest, map.lower_bound);
  const Count upper = checked_sum(highest, map.lower_bound + map.extent);
  const bool is_marked = map.marked_lower_bound || map.marked_upper_bound;
  if (!rules_.marks_are_inherited && is_marked && old.predefined() != nullptr) {
    (map.marked_lower_bound ? lower_ : upper_).marked = lower;
    return;
  }
  if (old.size() == 0 && rules_.empty_types != EmptyTypes::count &&
      (rules_.empty_types == EmptyTypes::ignored || !is_marked))
    return;
  lower_to(map.marked_lower_bound && rules_.marks_are_inherited ? lower_.marked : lower_.unmarked, lower);
  raise_to(map.marked_upper_bound && rules_.marks_are_inherited ? upper_.marked : upper_.unmarked, upper);
  map_.alignment = std::max(map_.alignment, map.alignment);
  if (rules_.padding == BoundsRules::Padding::after_each_block) pad();
}

void TypeMapBuilder::pad() {
  if (upper_.marked || !upper_.unmarked) return;
  const Count lower = (lower_.marked && rules_.marks_are_inherited ? lower_.marked : lower_.unmarked).value_or(0);
  const Count excess = checked_difference(*upper_.unmarked, lower) % map_.alignment;
  if (excess != 0) upper_.unmarked = checked_sum(*upper_.unmarked, map_.alignment - excess);
}

void TypeMapBuilder::add_signature(const Datatype& type, Count count) {
  map_.shape.bytes = checked_sum(map_.shape.bytes, checked_product(count, type.size()));
  map_.elements += count * type.map().elements;
  map_.external32_size += count * type.map().external32_size;  // never more than the size
  map_.made_of = map_.members.empty() || map_.made_of == type.made_of() ? type.made_of() : nullptr;
  if (map_.members.empty() || map_.members.back().type.get() != &type) map_.members.push_back({.type = type});
  map_.members.back().count += count;
}

const Shape& TypeMapBuilder::row_of(const Datatype& type, Count length) {
  if (row_type_.get() != &type || row_length_ != length) {
    row_ = repeat(type.map().shape, length, type.extent());
    row_type_ = type;
    row_length_ = length;
  }
  return row_;
}

void TypeMapBuilder::finish_data() {
  map_.true_lower_bound = data_begin_.value_or(0);
  map_.true_extent = checked_difference(data_end_.value_or(0), map_.true_lower_bound);
  map_.shape = shapes_.finish();
}

TypeMap TypeMapBuilder::finish() {
  finish_data();
  map_.marked_lower_bound = lower_.marked.has_value();
  map_.marked_upper_bound = upper_.marked.has_value();
  map_.lower_bound = lower_.marked.value_or(lower_.unmarked.value_or(0));
  if (rules_.padding == BoundsRules::Padding::at_end) pad();
  map_.extent = checked_difference(upper_.marked.value_or(upper_.unmarked.value_or(0)), map_.lower_bound);
  return std::move(map_);
}

TypeMap TypeMapBuilder::finish_resized(Count lower_bound, Count extent) {
  lower_.marked = lower_bound;
  upper_.marked = checked_sum(lower_bound, extent);
  return finish();
}

}  // namespace mpid::datatype
