// Every operation on every type, at the extremes of the type, equals a serial loop; so do users' operations on types
// with gaps.
//
// ranks: 1 3
// variants: none
#include <complex>
#include <cstdint>
#include <limits>
#include <vector>

#include "check.h"

namespace {

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

// Long enough for several vectors of bytes and a remainder.
constexpr int length = 149;

// Across the ranks every pair of values meets.
template <class T>
std::vector<T> operand(const std::vector<T>& values, int rank) {
  std::vector<T> row;
  row.reserve(length);
  for (std::size_t i = 0; i < length; ++i)
    row.push_back(values[(rank % 2 == 0 ? i + rank : i / values.size()) % values.size()]);
  return row;
}

template <class T>
void check_operation(MPI_Datatype type, MPI_Op op, const std::vector<T>& values, T (*combine)(T, T)) {
  const auto serial = [&](int ranks) {
    std::vector<T> result = operand(values, 0);
    for (int rank = 1; rank < ranks; ++rank) {
      const std::vector<T> next = operand(values, rank);
      for (int i = 0; i < length; ++i) result[i] = combine(result[i], next[i]);
    }
    return result;
  };
  std::vector<T> result = operand(values, 1);
  CHECK_SUCCESS(MPI_Reduce_local(operand(values, 0).data(), result.data(), length, type, op));
  CHECK(result == serial(2));
  CHECK_SUCCESS(
      MPI_Allreduce(operand(values, rank_in(MPI_COMM_WORLD)).data(), result.data(), length, type, op, MPI_COMM_WORLD));
  CHECK(result == serial(size_of(MPI_COMM_WORLD)));
}

void check_refused(MPI_Datatype type, std::initializer_list<MPI_Op> ops) {
  long double operands[4] = {};
  for (MPI_Op op : ops) CHECK_ERROR(MPI_Reduce_local(&operands[0], &operands[2], 1, type, op), MPI_ERR_OP);
}

template <class T>
void check_order(MPI_Datatype type, const std::vector<T>& values) {
  check_operation<T>(type, MPI_MIN, values, [](T a, T b) { return b < a ? b : a; });
  check_operation<T>(type, MPI_MAX, values, [](T a, T b) { return b > a ? b : a; });
}

template <class T>
void check_logic(MPI_Datatype type, const std::vector<T>& values) {
  check_operation<T>(type, MPI_LAND, values, [](T a, T b) -> T { return a && b; });
  check_operation<T>(type, MPI_LOR, values, [](T a, T b) -> T { return a || b; });
  check_operation<T>(type, MPI_LXOR, values, [](T a, T b) -> T { return !a != !b; });
}

template <class T>
void check_bits(MPI_Datatype type, const std::vector<T>& values) {
  check_operation<T>(type, MPI_BAND, values, [](T a, T b) -> T { return a & b; });
  check_operation<T>(type, MPI_BOR, values, [](T a, T b) -> T { return a | b; });
  check_operation<T>(type, MPI_BXOR, values, [](T a, T b) -> T { return a ^ b; });
}

template <class T>
void check_logicals(std::initializer_list<MPI_Datatype> types) {
  for (MPI_Datatype type : types) {
    check_logic<T>(type, {0, 1});
    check_refused(type, {MPI_SUM, MPI_MAX, MPI_BAND});
  }
}

template <class T>
void check_integers(std::initializer_list<MPI_Datatype> types) {
  const auto top = static_cast<T>(Uint128{1} << ((8 * sizeof(T)) - 1));
  const std::vector<T> values{0, 1, 2, 100, T(-1), T(-2), top, T(top + 1), T(~top), T(~top / 2)};
  for (MPI_Datatype type : types) {
    check_operation<T>(type, MPI_SUM, values, [](T a, T b) { return T(Uint128(a) + Uint128(b)); });
    check_operation<T>(type, MPI_PROD, values, [](T a, T b) { return T(Uint128(a) * Uint128(b)); });
    check_bits(type, values);
    check_order(type, values);
    check_logic(type, values);
    check_refused(type, {MPI_MINLOC, MPI_REPLACE, MPI_NO_OP});
  }
}

// Sums and products are exact, so their order does not matter.
template <class T>
void check_arithmetic(MPI_Datatype type, const std::vector<T>& values) {
  check_operation<T>(type, MPI_SUM, values, [](T a, T b) -> T { return a + b; });
  check_operation<T>(type, MPI_PROD, values, [](T a, T b) -> T { return a * b; });
  check_refused(type, {MPI_BAND, MPI_LOR, MPI_MAXLOC});
}

template <class T, class Limits = std::numeric_limits<T>>
void check_reals(std::initializer_list<MPI_Datatype> reals, std::initializer_list<MPI_Datatype> complexes) {
  for (MPI_Datatype type : reals) {
    check_arithmetic<T>(type, {T(0), T(1), T(-1.5), T(0.25), T(3)});
    check_order<T>(type, {T(0), T(-1), T(Limits::max()), T(Limits::lowest()), T(Limits::denorm_min()),
                          T(Limits::infinity()), T(-Limits::infinity())});
  }
  for (MPI_Datatype type : complexes) {
    check_arithmetic<std::complex<T>>(type, {{T(0), T(1)}, {T(2), T(-1)}, {T(-0.5), T(0)}, {T(1), T(1)}});
    check_refused(type, {MPI_MIN});
  }
}

template <class Value, class Index>
struct Located {
  Value value;
  Index index;
  bool operator==(const Located&) const = default;
};

template <class Value, class Index = int>
void check_locations(MPI_Datatype type) {
  using T = Located<Value, Index>;
  using Limits = std::numeric_limits<Value>;
  const std::vector<T> values{{1, 5}, {1, 2}, {1, -3}, {Limits::max(), 9}, {Limits::max(), 8}, {Limits::lowest(), 7}};
  check_operation<T>(type, MPI_MINLOC, values,
                     [](T a, T b) { return a.value < b.value || (a.value == b.value && a.index < b.index) ? a : b; });
  check_operation<T>(type, MPI_MAXLOC, values,
                     [](T a, T b) { return a.value > b.value || (a.value == b.value && a.index < b.index) ? a : b; });
  check_refused(type, {MPI_SUM, MPI_MIN});

  // The pairs of a derived type are reduced in their packed form.
  MPI_Datatype derived;
  CHECK_SUCCESS(MPI_Type_dup(type, &derived));
  check_operation<T>(derived, MPI_MAXLOC, values,
                     [](T a, T b) { return a.value > b.value || (a.value == b.value && a.index < b.index) ? a : b; });
  CHECK_SUCCESS(MPI_Type_free(&derived));
}

void predefined_operations_equal_a_serial_loop() {
  check_integers<std::int8_t>({MPI_SIGNED_CHAR, MPI_INT8_T, MPI_INTEGER1});
  check_integers<std::uint8_t>({MPI_UNSIGNED_CHAR, MPI_UINT8_T});
  check_integers<std::int16_t>({MPI_SHORT, MPI_INT16_T, MPI_INTEGER2});
  check_integers<std::uint16_t>({MPI_UNSIGNED_SHORT, MPI_UINT16_T});
  check_integers<std::int32_t>({MPI_INT, MPI_INT32_T, MPI_INTEGER, MPI_INTEGER4});
  check_integers<std::uint32_t>({MPI_UNSIGNED, MPI_UINT32_T});
  check_integers<std::int64_t>({MPI_LONG, MPI_LONG_LONG, MPI_INT64_T, MPI_INTEGER8, MPI_AINT, MPI_COUNT, MPI_OFFSET});
  check_integers<std::uint64_t>({MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T});
  check_integers<Int128>({MPI_INTEGER16});
  check_bits<std::uint8_t>(MPI_BYTE, {0, 0x0f, 0x81, 0xff});
  check_logicals<std::uint8_t>({MPI_C_BOOL, MPI_CXX_BOOL, MPI_LOGICAL1});
  check_logicals<std::int16_t>({MPI_LOGICAL2});
  check_logicals<std::int32_t>({MPI_LOGICAL, MPI_LOGICAL4});
  check_logicals<std::int64_t>({MPI_LOGICAL8});
  check_logicals<Int128>({MPI_LOGICAL16});
  check_reals<float>({MPI_FLOAT, MPI_REAL, MPI_REAL4},
                     {MPI_C_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX, MPI_COMPLEX8});
  check_reals<double>({MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_REAL8},
                      {MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX16});
  check_reals<long double>({MPI_LONG_DOUBLE}, {MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX});
#if defined(__x86_64__)
  check_reals<_Float16, std::numeric_limits<float>>({MPI_REAL2}, {MPI_COMPLEX4});
  check_reals<__float128, std::numeric_limits<long double>>({MPI_REAL16}, {MPI_COMPLEX32});
#endif
  check_locations<float>(MPI_FLOAT_INT);
  check_locations<double>(MPI_DOUBLE_INT);
  check_locations<long>(MPI_LONG_INT);
  check_locations<int>(MPI_2INT);
  check_locations<int>(MPI_2INTEGER);
  check_locations<short>(MPI_SHORT_INT);
  check_locations<long double>(MPI_LONG_DOUBLE_INT);
  check_locations<float, float>(MPI_2REAL);
  check_locations<double, double>(MPI_2DOUBLE_PRECISION);
}

// The map x -> factor * x + term. Composing such maps is associative, but depends on the order.
struct Affine {
  unsigned before = 0;
  unsigned factor = 0;
  unsigned between = 0;
  unsigned term = 0;
  bool operator==(const Affine&) const = default;
};

// The user's buffers start at `term`, so that the type has data below its base.
Affine* maps_at(void* base) { return reinterpret_cast<Affine*>(static_cast<char*>(base) - offsetof(Affine, term)); }

MPI_Datatype affine_type() {
  const int places[] = {-2, 0};
  MPI_Datatype fields;
  MPI_Datatype type;
  CHECK_SUCCESS(MPI_Type_create_indexed_block(2, 1, places, MPI_UNSIGNED, &fields));
  CHECK_SUCCESS(MPI_Type_create_resized(fields, -12, sizeof(Affine), &type));
  CHECK_SUCCESS(MPI_Type_free(&fields));
  CHECK_SUCCESS(MPI_Type_commit(&type));
  return type;
}

template <class Length>
void compose(void* in, void* inout, Length* count, MPI_Datatype* type) {
  int size = 0;
  CHECK_SUCCESS(MPI_Type_size(*type, &size));  // the handle is valid, and MPI may be called
  CHECK_EQUAL(size, 8);
  for (Length i = 0; i < *count; ++i) {
    Affine& second = maps_at(inout)[i];
    second.term += second.factor * maps_at(in)[i].term;
    second.factor *= maps_at(in)[i].factor;
  }
}

std::vector<Affine> maps_of(int rank, int count, unsigned gap) {
  std::vector<Affine> maps;
  maps.reserve(count);
  for (int i = 0; i < count; ++i) maps.push_back({gap, (2U * (i + rank)) + 3, gap, (7U * rank) + i + 1});
  return maps;
}

void a_user_operation_keeps_the_order_and_the_gaps(MPI_Op op, int count) {
  const int rank = rank_in(MPI_COMM_WORLD);
  MPI_Datatype type = affine_type();
  std::vector<Affine> expected = maps_of(size_of(MPI_COMM_WORLD) - 1, count, 100 + rank);
  for (int earlier = size_of(MPI_COMM_WORLD) - 2; earlier >= 0; --earlier) {
    compose(&maps_of(earlier, count, 0)[0].term, &expected[0].term, &count, &type);
  }
  std::vector<Affine> maps = maps_of(rank, count, 100 + rank);
  CHECK_SUCCESS(MPI_Allreduce(MPI_IN_PLACE, &maps[0].term, count, type, op, MPI_COMM_WORLD));
  CHECK(maps == expected);

  maps = maps_of(rank, count, 100 + rank);
  MPI_Request request;
  CHECK_SUCCESS(MPI_Iallreduce(MPI_IN_PLACE, &maps[0].term, count, type, op, MPI_COMM_WORLD, &request));
  CHECK_SUCCESS(MPI_Type_free(&type));
  CHECK_SUCCESS(MPI_Wait(&request, MPI_STATUS_IGNORE));
  CHECK(maps == expected);
}

void user_operations_work() {
  MPI_Op ops[2];
  CHECK_SUCCESS(MPI_Op_create(compose<int>, 0, &ops[0]));
  CHECK_SUCCESS(MPI_Op_create_c(compose<MPI_Count>, 0, &ops[1]));
  for (MPI_Op& op : ops) {
    int commutative = -1;
    CHECK_SUCCESS(MPI_Op_commutative(op, &commutative));
    CHECK_EQUAL(commutative, 0);
    for (const int count : {1, 7, 40'000}) a_user_operation_keeps_the_order_and_the_gaps(op, count);
    CHECK_SUCCESS(MPI_Op_free(&op));
    CHECK(op == MPI_OP_NULL);
  }
}

void a_predefined_operation_takes_a_derived_type_of_one_element() {
  constexpr int count = 1000;
  MPI_Datatype type = affine_type();
  std::vector<Affine> sums = maps_of(1, count, 9);
  CHECK_SUCCESS(MPI_Reduce_local_c(&maps_of(0, count, 5)[0].term, &sums[0].term, count, type, MPI_SUM));
  for (unsigned i = 0; i < count; ++i) CHECK((sums[i] == Affine{9, (4 * i) + 8, 9, (2 * i) + 9}));
  CHECK_SUCCESS(MPI_Type_free(&type));
}

void bad_arguments_are_refused() {
  MPI_Op op = MPI_SUM;
  int values[2] = {};
  CHECK_SUCCESS(MPI_Op_commutative(op, &values[0]));
  CHECK_EQUAL(values[0], 1);
  CHECK_ERROR(MPI_Op_free(&op), MPI_ERR_OP);
  CHECK_ERROR(MPI_Op_create(nullptr, 1, &op), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Op_commutative(MPI_OP_NULL, &values[0]), MPI_ERR_OP);
  CHECK_ERROR(MPI_Reduce_local(&values[0], &values[0], 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER);
  CHECK_ERROR(MPI_Reduce_local(MPI_IN_PLACE, &values[0], 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER);
  CHECK_ERROR(MPI_Reduce_local(&values[0], &values[1], -1, MPI_INT, MPI_SUM), MPI_ERR_COUNT);
  const int lengths[] = {1, 1};
  const MPI_Aint offsets[] = {0, 4};
  const MPI_Datatype members[] = {MPI_INT, MPI_FLOAT};
  MPI_Datatype mixed;
  CHECK_SUCCESS(MPI_Type_create_struct(2, lengths, offsets, members, &mixed));
  CHECK_SUCCESS(MPI_Type_commit(&mixed));
  check_refused(mixed, {MPI_SUM});
  CHECK_SUCCESS(MPI_Type_free(&mixed));
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  return_errors();
  predefined_operations_equal_a_serial_loop();
  user_operations_work();
  a_predefined_operation_takes_a_derived_type_of_one_element();
  bad_arguments_are_refused();
  MPI_Finalize();
}
