// The datatypes that exist from the start.
#pragma once

#include <cstdint>

#include "libmpi/support/object.hpp"

namespace mpid::datatype {

class Datatype;

// The values are the types' handles in the standard ABI. Those from `lower_bound` on are not in the standard.
enum class TypeId : HandleIndex {  // NOLINT(performance-enum-size)
  aint = 513,
  count,
  offset,
  packed = 519,
  c_short,
  c_int,
  c_long,
  c_long_long,
  c_unsigned_short,
  c_unsigned,
  c_unsigned_long,
  c_unsigned_long_long,
  c_float,
  c_float_complex = 530,
  cxx_float_complex,
  c_double,
  c_double_complex = 534,
  cxx_double_complex,
  logical,
  integer,
  real,
  complex,
  double_precision,
  double_complex,
  character,
  c_long_double = 544,
  c_long_double_complex = 548,
  cxx_long_double_complex,
  float_int = 552,
  double_int,
  long_int,
  two_int,
  short_int,
  long_double_int,
  two_real = 560,
  two_double_precision,
  two_integer,
  c_bool = 568,
  cxx_bool,
  wchar = 572,
  int8 = 576,
  uint8,
  c_char = 579,
  c_signed_char,
  c_unsigned_char,
  byte = 583,
  int16,
  uint16,
  int32 = 592,
  uint32,
  int64 = 600,
  uint64,
  logical1 = 704,
  integer1,
  logical2 = 712,
  integer2,
  real2,
  logical4 = 720,
  integer4,
  real4,
  complex4,
  logical8 = 728,
  integer8,
  real8,
  complex8,
  logical16 = 736,
  integer16,
  real16,
  complex16,
  complex32 = 747,
  lower_bound = 760,
  upper_bound,
  two_complex,
  two_double_complex,
  short_float,
  c_short_float_complex,
  cxx_short_float_complex,
  bfloat16,
};

// How a value lies in memory. A complex number is two of them.
enum class Scalar : std::uint8_t {
  int8,
  int16,
  int32,
  int64,
  int128,
  uint8,
  uint16,
  uint32,
  uint64,
  brain16,
  real16,
  real32,
  real64,
  real128,
  long_double,
};

// The groups by which the standard says what operations apply. Its "multi-language types" count as Fortran integers.
enum class Family : std::uint8_t { other, c_integer, fortran_integer, real, complex, logical, byte, character, pair };

struct Predefined {
  TypeId id;
  const char* name;
  Family family;
  Scalar scalar;      // for a pair, that of its value
  std::uint8_t size;  // 0 for a pair, whose members decide
  std::uint8_t external32_size;
  TypeId value{};  // the members of a pair
  TypeId index{};
};

void create_predefined_datatypes();

Datatype& predefined_type(TypeId id);

// Null if there is no such pair.
Datatype* pair_type(const Datatype& value, const Datatype& index);

}  // namespace mpid::datatype
