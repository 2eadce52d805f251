#include "libmpi/datatype/predefined.hpp"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "libmpi/datatype/datatype.hpp"
#include "libmpi/datatype/type_map_builder.hpp"
#include "libmpi/support/error.hpp"
#include "libmpi/support/handles.hpp"

namespace mpid::datatype {
namespace {

static_assert(sizeof(long) == 8 && sizeof(long double) == 16 && sizeof(wchar_t) == 4,
              "the table is that of LP64 Linux");

constexpr Scalar plain_char = std::is_signed_v<char> ? Scalar::int8 : Scalar::uint8;

// The members of a pair come before it.
constexpr Predefined table[] = {
    {TypeId::aint, "MPI_AINT", Family::fortran_integer, Scalar::int64, 8, 8},
    {TypeId::count, "MPI_COUNT", Family::fortran_integer, Scalar::int64, 8, 8},
    {TypeId::offset, "MPI_OFFSET", Family::fortran_integer, Scalar::int64, 8, 8},
    {TypeId::packed, "MPI_PACKED", Family::other, Scalar::uint8, 1, 1},
    {TypeId::byte, "MPI_BYTE", Family::byte, Scalar::uint8, 1, 1},
    {TypeId::c_char, "MPI_CHAR", Family::character, plain_char, 1, 1},
    {TypeId::character, "MPI_CHARACTER", Family::character, plain_char, 1, 1},
    {TypeId::wchar, "MPI_WCHAR", Family::other, Scalar::uint32, 4, 2},
    {TypeId::c_signed_char, "MPI_SIGNED_CHAR", Family::c_integer, Scalar::int8, 1, 1},
    {TypeId::c_short, "MPI_SHORT", Family::c_integer, Scalar::int16, 2, 2},
    {TypeId::c_int, "MPI_INT", Family::c_integer, Scalar::int32, 4, 4},
    {TypeId::c_long, "MPI_LONG", Family::c_integer, Scalar::int64, 8, 4},
    {TypeId::c_long_long, "MPI_LONG_LONG_INT", Family::c_integer, Scalar::int64, 8, 8},
    {TypeId::c_unsigned_char, "MPI_UNSIGNED_CHAR", Family::c_integer, Scalar::uint8, 1, 1},
    {TypeId::c_unsigned_short, "MPI_UNSIGNED_SHORT", Family::c_integer, Scalar::uint16, 2, 2},
    {TypeId::c_unsigned, "MPI_UNSIGNED", Family::c_integer, Scalar::uint32, 4, 4},
    {TypeId::c_unsigned_long, "MPI_UNSIGNED_LONG", Family::c_integer, Scalar::uint64, 8, 4},
    {TypeId::c_unsigned_long_long, "MPI_UNSIGNED_LONG_LONG", Family::c_integer, Scalar::uint64, 8, 8},
    {TypeId::int8, "MPI_INT8_T", Family::c_integer, Scalar::int8, 1, 1},
    {TypeId::int16, "MPI_INT16_T", Family::c_integer, Scalar::int16, 2, 2},
    {TypeId::int32, "MPI_INT32_T", Family::c_integer, Scalar::int32, 4, 4},
    {TypeId::int64, "MPI_INT64_T", Family::c_integer, Scalar::int64, 8, 8},
    {TypeId::uint8, "MPI_UINT8_T", Family::c_integer, Scalar::uint8, 1, 1},
    {TypeId::uint16, "MPI_UINT16_T", Family::c_integer, Scalar::uint16, 2, 2},
    {TypeId::uint32, "MPI_UINT32_T", Family::c_integer, Scalar::uint32, 4, 4},
    {TypeId::uint64, "MPI_UINT64_T", Family::c_integer, Scalar::uint64, 8, 8},
    {TypeId::c_bool, "MPI_C_BOOL", Family::logical, Scalar::uint8, 1, 1},
    {TypeId::cxx_bool, "MPI_CXX_BOOL", Family::logical, Scalar::uint8, 1, 1},
    {TypeId::short_float, "MPIX_SHORT_FLOAT", Family::real, Scalar::real16, 2, 2},
    {TypeId::bfloat16, "MPIX_BFLOAT16", Family::real, Scalar::brain16, 2, 2},
    {TypeId::c_float, "MPI_FLOAT", Family::real, Scalar::real32, 4, 4},
    {TypeId::c_double, "MPI_DOUBLE", Family::real, Scalar::real64, 8, 8},
    {TypeId::c_long_double, "MPI_LONG_DOUBLE", Family::real, Scalar::long_double, 16, 16},
    {TypeId::c_short_float_complex, "MPIX_C_SHORT_FLOAT_COMPLEX", Family::complex, Scalar::real16, 4, 4},
    {TypeId::c_float_complex, "MPI_C_COMPLEX", Family::complex, Scalar::real32, 8, 8},
    {TypeId::c_double_complex, "MPI_C_DOUBLE_COMPLEX", Family::complex, Scalar::real64, 16, 16},
    {TypeId::c_long_double_complex, "MPI_C_LONG_DOUBLE_COMPLEX", Family::complex, Scalar::long_double, 32, 32},
    {TypeId::cxx_short_float_complex, "MPIX_CXX_SHORT_FLOAT_COMPLEX", Family::complex, Scalar::real16, 4, 4},
    {TypeId::cxx_float_complex, "MPI_CXX_FLOAT_COMPLEX", Family::complex, Scalar::real32, 8, 8},
    {TypeId::cxx_double_complex, "MPI_CXX_DOUBLE_COMPLEX", Family::complex, Scalar::real64, 16, 16},
    {TypeId::cxx_long_double_complex, "MPI_CXX_LONG_DOUBLE_COMPLEX", Family::complex, Scalar::long_double, 32, 32},
    {TypeId::logical, "MPI_LOGICAL", Family::logical, Scalar::int32, 4, 4},
    {TypeId::integer, "MPI_INTEGER", Family::fortran_integer, Scalar::int32, 4, 4},
    {TypeId::real, "MPI_REAL", Family::real, Scalar::real32, 4, 4},
    {TypeId::double_precision, "MPI_DOUBLE_PRECISION", Family::real, Scalar::real64, 8, 8},
    {TypeId::complex, "MPI_COMPLEX", Family::complex, Scalar::real32, 8, 8},
    {TypeId::double_complex, "MPI_DOUBLE_COMPLEX", Family::complex, Scalar::real64, 16, 16},
    {TypeId::logical1, "MPI_LOGICAL1", Family::logical, Scalar::int8, 1, 1},
    {TypeId::logical2, "MPI_LOGICAL2", Family::logical, Scalar::int16, 2, 2},
    {TypeId::logical4, "MPI_LOGICAL4", Family::logical, Scalar::int32, 4, 4},
    {TypeId::logical8, "MPI_LOGICAL8", Family::logical, Scalar::int64, 8, 8},
    {TypeId::logical16, "MPI_LOGICAL16", Family::logical, Scalar::int128, 16, 16},
    {TypeId::integer1, "MPI_INTEGER1", Family::fortran_integer, Scalar::int8, 1, 1},
    {TypeId::integer2, "MPI_INTEGER2", Family::fortran_integer, Scalar::int16, 2, 2},
    {TypeId::integer4, "MPI_INTEGER4", Family::fortran_integer, Scalar::int32, 4, 4},
    {TypeId::integer8, "MPI_INTEGER8", Family::fortran_integer, Scalar::int64, 8, 8},
    {TypeId::integer16, "MPI_INTEGER16", Family::fortran_integer, Scalar::int128, 16, 16},
    {TypeId::real2, "MPI_REAL2", Family::real, Scalar::real16, 2, 2},
    {TypeId::real4, "MPI_REAL4", Family::real, Scalar::real32, 4, 4},
    {TypeId::real8, "MPI_REAL8", Family::real, Scalar::real64, 8, 8},
    {TypeId::real16, "MPI_REAL16", Family::real, Scalar::real128, 16, 16},
    {TypeId::complex4, "MPI_COMPLEX4", Family::complex, Scalar::real16, 4, 4},
    {TypeId::complex8, "MPI_COMPLEX8", Family::complex, Scalar::real32, 8, 8},
    {TypeId::complex16, "MPI_COMPLEX16", Family::complex, Scalar::real64, 16, 16},
    {TypeId::complex32, "MPI_COMPLEX32", Family::complex, Scalar::real128, 32, 32},
    {TypeId::lower_bound, "MPI_LB", Family::other, Scalar::uint8, 0, 0},
    {TypeId::upper_bound, "MPI_UB", Family::other, Scalar::uint8, 0, 0},
    {TypeId::float_int, "MPI_FLOAT_INT", Family::pair, Scalar::real32, 0, 0, TypeId::c_float, TypeId::c_int},
    {TypeId::double_int, "MPI_DOUBLE_INT", Family::pair, Scalar::real64, 0, 0, TypeId::c_double, TypeId::c_int},
    {TypeId::long_int, "MPI_LONG_INT", Family::pair, Scalar::int64, 0, 0, TypeId::c_long, TypeId::c_int},
    {TypeId::two_int, "MPI_2INT", Family::pair, Scalar::int32, 0, 0, TypeId::c_int, TypeId::c_int},
    {TypeId::short_int, "MPI_SHORT_INT", Family::pair, Scalar::int16, 0, 0, TypeId::c_short, TypeId::c_int},
    {TypeId::long_double_int, "MPI_LONG_DOUBLE_INT", Family::pair, Scalar::long_double, 0, 0, TypeId::c_long_double,
     TypeId::c_int},
    {TypeId::two_real, "MPI_2REAL", Family::pair, Scalar::real32, 0, 0, TypeId::real, TypeId::real},
    {TypeId::two_double_precision, "MPI_2DOUBLE_PRECISION", Family::pair, Scalar::real64, 0, 0,
     TypeId::double_precision, TypeId::double_precision},
    {TypeId::two_integer, "MPI_2INTEGER", Family::pair, Scalar::int32, 0, 0, TypeId::integer, TypeId::integer},
    {TypeId::two_complex, "MPI_2COMPLEX", Family::pair, Scalar::real32, 0, 0, TypeId::complex, TypeId::complex},
    {TypeId::two_double_complex, "MPI_2DOUBLE_COMPLEX", Family::pair, Scalar::real64, 0, 0, TypeId::double_complex,
     TypeId::double_complex},
};

TypeMap element_map(const Predefined& entry) {
  const int parts = entry.family == Family::complex ? 2 : 1;
  return {.shape = {.bytes = entry.size},
          .extent = entry.size,
          .true_extent = entry.size,
          .marked_lower_bound = entry.id == TypeId::lower_bound,
          .marked_upper_bound = entry.id == TypeId::upper_bound,
          .alignment = static_cast<std::uint8_t>(std::max(entry.size / parts, 1)),
          .elements = entry.size == 0 ? 0 : 1,
          .external32_size = entry.external32_size};
}

TypeMap pair_map(const Predefined& entry) {
  const Datatype& value = predefined_type(entry.value);
  const Datatype& index = predefined_type(entry.index);
  TypeMapBuilder builder;
  builder.add(value, {});
  builder.add(index, {.displacement = std::max(value.size(), index.size())});
  return builder.finish();
}

}  // namespace

void create_predefined_datatypes() {
  for (const Predefined& entry : table) {
    TypeMap map = entry.family == Family::pair ? pair_map(entry) : element_map(entry);
    Datatype& type = *make_ref<Datatype>(std::move(map), nullptr, &entry).leak();
    type.name = entry.name;
    handles.predefine(static_cast<HandleIndex>(entry.id), type);
  }
}

Datatype& predefined_type(TypeId id) {
  auto* type = handles.find<Datatype>(static_cast<HandleIndex>(id));
  if (type == nullptr) fail(ErrorCode::intern, "there is no predefined datatype {}", static_cast<HandleIndex>(id));
  return *type;
}

Datatype* pair_type(const Datatype& value, const Datatype& index) {
  for (const Predefined& entry : table) {
    if (entry.family == Family::pair && &predefined_type(entry.value) == &value &&
        &predefined_type(entry.index) == &index && entry.id < TypeId::lower_bound) {
      return &predefined_type(entry.id);
    }
  }
  return nullptr;
}

}  // namespace mpid::datatype
