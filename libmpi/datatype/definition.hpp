// A derived datatype is built from its definition: the constructor and its arguments. It keeps the definition for
// MPI_Type_get_contents.
#pragma once

#include <cstdint>
#include <vector>

#include "libmpi/datatype/bounds_rules.hpp"
#include "libmpi/datatype/datatype.hpp"

namespace mpid::datatype {

enum class Combiner : std::uint8_t {
  dup,
  contiguous,
  vector,
  hvector,
  indexed,
  hindexed,
  indexed_block,
  hindexed_block,
  structure,
  subarray,
  darray,
  resized,
  f90_real,
  f90_complex,
  f90_integer,
};

enum class ArrayOrder : std::uint8_t { c, fortran };
enum class Distribution : std::uint8_t { none, block, cyclic };
inline constexpr Count default_block_size = INT64_MIN;

// An argument's role decides how each ABI reports it. Arguments of the last three roles hold the values declared above.
enum class Role : std::uint8_t { integer, count, address, order, distribution, block_size };

struct Argument {
  Role role;
  std::vector<Count> values;  // one, unless the argument is an array
};

struct Definition {
  Combiner combiner;
  bool large_counts = false;        // whether the call was a _c one
  std::vector<Argument> arguments;  // all the numbers of the call, in its order
  std::vector<Ref<const Datatype>> types;
  Convention convention = Convention::standard;

  Count number(std::size_t argument) const { return arguments[argument].values[0]; }
  const std::vector<Count>& array(std::size_t argument) const { return arguments[argument].values; }
};

// Checks the arguments, except for the lengths of the arrays.
Ref<Datatype> create(Definition definition);

// A new type with the same layout and definition as `type`, but without its name and attributes.
Ref<Datatype> copy_of(const Datatype& type);

}  // namespace mpid::datatype
