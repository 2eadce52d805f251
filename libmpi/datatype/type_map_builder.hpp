// Builds a type map from blocks of older types. All type constructors use it.
#pragma once

#include <optional>

#include "libmpi/datatype/bounds_rules.hpp"
#include "libmpi/datatype/datatype.hpp"
#include "libmpi/datatype/pattern.hpp"

namespace mpid::datatype {

// Bounds the stack: walks and destructors recurse once for each level.
inline constexpr std::uint32_t max_type_depth = 10'000;

// These fail if the result does not fit 64 bits.
Count checked_sum(Count first, Count second);
Count checked_product(Count first, Count second);

// `length` consecutive items of a type, repeated `repeats` times. Distances are in bytes.
struct Block {
  Count displacement = 0;
  Count length = 1;
  Count repeats = 1;
  Count stride = 0;
};

class TypeMapBuilder {
 public:
  explicit TypeMapBuilder(const BoundsRules& rules = {}) : rules_(rules) {}

  void add(const Datatype& type, const Block& block);

  TypeMap finish();
  TypeMap finish_resized(Count lower_bound, Count extent);

 private:
  // A bound that was set by resizing, MPI_LB or MPI_UB is marked, and overrides every unmarked one.
  struct Bound {
    std::optional<Count> marked;
    std::optional<Count> unmarked;
  };

  void add_bounds(const Datatype& old, Count lowest, Count highest);
  void pad();
  void add_signature(const Datatype& type, Count count);
  const Shape& row_of(const Datatype& type, Count length);
  void finish_data();

  BoundsRules rules_;
  TypeMap map_;
  ShapeList shapes_;
  Bound lower_;
  Bound upper_;
  std::optional<Count> data_begin_;
  std::optional<Count> data_end_;

  // The shape of the latest block, so that equal blocks share one pattern.
  Ref<const Datatype> row_type_;
  Count row_length_ = 0;
  Shape row_;
};

}  // namespace mpid::datatype
