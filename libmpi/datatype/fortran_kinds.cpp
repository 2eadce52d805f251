#include "libmpi/datatype/fortran_kinds.hpp"

#include <cfloat>
#include <utility>

#include "libmpi/support/error.hpp"
#include "libmpi/support/handles.hpp"

namespace mpid::datatype {
namespace {

// Both limits are in decimal digits.
struct RealKind {
  Count precision;
  Count range;
  TypeId real;
  TypeId complex;
};

constexpr RealKind real_kinds[] = {
    {6, 37, TypeId::real4, TypeId::complex8},
    {15, 307, TypeId::real8, TypeId::complex16},
    {LDBL_DIG, -LDBL_MIN_10_EXP, TypeId::c_long_double, TypeId::c_long_double_complex},
    {33, 4931, TypeId::real16, TypeId::complex32},
};

struct IntegerKind {
  Count range;
  TypeId type;
};

constexpr IntegerKind integer_kinds[] = {
    {2, TypeId::integer1},  {4, TypeId::integer2},   {9, TypeId::integer4},
    {18, TypeId::integer8}, {38, TypeId::integer16},
};

constexpr TypeId sized_types[] = {
    TypeId::integer1, TypeId::integer2, TypeId::integer4, TypeId::integer8,  TypeId::integer16, TypeId::logical1,
    TypeId::logical2, TypeId::logical4, TypeId::logical8, TypeId::logical16, TypeId::real2,     TypeId::real4,
    TypeId::real8,    TypeId::real16,   TypeId::complex4, TypeId::complex8,  TypeId::complex16, TypeId::complex32,
};

TypeId integer_kind(Count range) {
  for (const IntegerKind& kind : integer_kinds) {
    if (range <= kind.range) return kind.type;
  }
  fail(ErrorCode::arg, "no integer kind has a range of {} digits", range);
}

const RealKind& real_kind(Count precision, Count range) {
  if (precision < 0 && range < 0) fail(ErrorCode::arg, "neither a precision nor a range is given");
  for (const RealKind& kind : real_kinds) {
    if (precision <= kind.precision && range <= kind.range) return kind;
  }
  fail(ErrorCode::arg, "no real kind has a precision of {} and a range of {}", precision, range);
}

TypeId kind_of(const Definition& definition) {
  if (definition.combiner == Combiner::f90_integer) return integer_kind(definition.number(0));
  const RealKind& kind = real_kind(definition.number(0), definition.number(1));
  return definition.combiner == Combiner::f90_real ? kind.real : kind.complex;
}

bool same_arguments(const Definition& first, const Definition& second) {
  return first.combiner == second.combiner && first.number(0) == second.number(0) &&
         first.arguments.back().values == second.arguments.back().values;
}

}  // namespace

Datatype& type_of_kind(Combiner combiner, const std::vector<Count>& arguments) {
  static auto& made = *new std::vector<Ref<Datatype>>;
  Definition definition{.combiner = combiner};
  for (const Count argument : arguments) definition.arguments.push_back({Role::integer, {argument}});
  for (const Ref<Datatype>& type : made) {
    if (same_arguments(*type->definition(), definition)) return *type;
  }
  const Datatype& named = predefined_type(kind_of(definition));
  made.push_back(
      make_ref<Datatype>(named.map(), std::make_shared<const Definition>(std::move(definition)), named.predefined()));
  handles.publish(*made.back());
  return *made.back();
}

Datatype& type_of_size(Family family, int size) {
  for (const TypeId id : sized_types) {
    Datatype& type = predefined_type(id);
    if (type.predefined()->family == family && type.size() == size) return type;
  }
  fail(ErrorCode::arg, "no type of that class has {} bytes", size);
}

}  // namespace mpid::datatype
