#include "libmpi/datatype/arrays.hpp"

#include <algorithm>
#include <utility>

#include "libmpi/datatype/type_map_builder.hpp"
#include "libmpi/support/error.hpp"

namespace mpid::datatype {
namespace {

// The items selected in one dimension: `repeats` whole blocks, `period` apart, and then `rest` items of another.
struct Selection {
  Count size = 0;
  Count start = 0;
  Count length = 0;
  Count repeats = 1;
  Count period = 0;
  Count rest = 0;
};

TypeMap select(const Datatype& item, const Selection& taken) {
  const Count extent = checked_product(taken.size, item.extent());  // no product below is larger
  const auto bytes = [&](Count items) { return std::min(items, taken.size) * item.extent(); };
  TypeMapBuilder builder;
  builder.add(item, {bytes(taken.start), taken.length, taken.repeats, bytes(taken.period)});
  if (taken.rest != 0) builder.add(item, {bytes(taken.start + (taken.repeats * taken.period)), taken.rest});
  return builder.finish_resized(0, extent);
}

TypeMap nest(const Datatype& element, std::vector<Selection> dimensions, Count order) {
  if (static_cast<ArrayOrder>(order) == ArrayOrder::c) std::reverse(dimensions.begin(), dimensions.end());
  Ref<const Datatype> item = element;
  for (const Selection& dimension : dimensions) item = make_ref<Datatype>(select(*item, dimension), nullptr);
  return item->map();
}

Count dimension_count(Count given) {
  if (given < 1) fail(ErrorCode::arg, "an array needs at least one dimension, not {}", given);
  return given;
}

Count divide_rounding_up(Count dividend, Count divisor) { return (dividend / divisor) + (dividend % divisor != 0); }

Count block_size_of(Distribution distribution, Count given, Count size, Count processes) {
  if (distribution == Distribution::none) return std::max<Count>(size, 1);
  const Count smallest =
      distribution == Distribution::block ? std::max<Count>(divide_rounding_up(size, processes), 1) : 1;
  if (given == default_block_size) return smallest;
  if (given < smallest) {
    fail(ErrorCode::arg, "blocks of {} cannot spread {} items over {} processes", given, size, processes);
  }
  return given;
}

Selection select_cyclic(Count size, Count block, Count processes, Count coordinate) {
  const Count whole_blocks = size / block;
  return {.size = size,
          .start = checked_product(coordinate, block),
          .length = block,
          .repeats = (whole_blocks / processes) + (coordinate < whole_blocks % processes),
          .period = checked_product(processes, block),
          .rest = coordinate == whole_blocks % processes ? size % block : 0};
}

void check_grid(const std::vector<Count>& grid, Count processes, Count rank) {
  if (rank < 0 || rank >= processes) fail(ErrorCode::arg, "rank {} is not one of {} processes", rank, processes);
  Count points = 1;
  for (const Count length : grid) {
    if (length < 1) fail(ErrorCode::arg, "the process grid has a dimension of {}", length);
    points = checked_product(points, length);
  }
  if (points != processes) fail(ErrorCode::arg, "the process grid has {} places for {} processes", points, processes);
}

}  // namespace

TypeMap subarray_map(const Definition& definition) {
  std::vector<Selection> dimensions(dimension_count(definition.number(0)));
  for (std::size_t i = 0; i < dimensions.size(); ++i) {
    const Selection taken{
        .size = definition.array(1)[i], .start = definition.array(3)[i], .length = definition.array(2)[i]};
    if (taken.length < 0 || taken.length > taken.size || taken.start < 0 || taken.start > taken.size - taken.length) {
      fail(ErrorCode::arg, "dimension {} has {} items, and so no {} of them from index {} on", i, taken.size,
           taken.length, taken.start);
    }
    dimensions[i] = taken;
  }
  return nest(*definition.types[0], std::move(dimensions), definition.number(4));
}

TypeMap darray_map(const Definition& definition) {
  std::vector<Selection> dimensions(dimension_count(definition.number(2)));
  const std::vector<Count>& grid = definition.array(6);
  Count rank = definition.number(1);
  check_grid(grid, definition.number(0), rank);
  for (std::size_t i = dimensions.size(); i-- > 0; rank /= grid[i]) {  // the grid is always in C's order
    const Count size = definition.array(3)[i];
    if (size < 0) fail(ErrorCode::arg, "dimension {} has the negative size {}", i, size);
    const Count block =
        block_size_of(static_cast<Distribution>(definition.array(4)[i]), definition.array(5)[i], size, grid[i]);
    dimensions[i] = select_cyclic(size, block, grid[i], rank % grid[i]);
  }
  return nest(*definition.types[0], std::move(dimensions), definition.number(7));
}

}  // namespace mpid::datatype
