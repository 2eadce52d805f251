// Reductions equal a serial loop at the extremes of every type, and floating-point ones have one result.
//
// ranks: 2 3 4 8 7
#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

#include "check.h"
#include "item_arrays.hpp"

namespace {

int rank;
int size;

// A few items go whole from rank to rank; many are split, and combined as they arrive.
constexpr int counts[] = {7, 20011};

template <class T>
void matches_serial_loop(MPI_Datatype type, MPI_Op op, T (*value_of)(int rank, int index), T (*combine)(T, T)) {
  for (const int count : counts) {
    std::vector<T> values(count);
    for (int index = 0; index < count; ++index) values[index] = value_of(rank, index);
    CHECK_SUCCESS(MPI_Allreduce(MPI_IN_PLACE, values.data(), count, type, op, MPI_COMM_WORLD));
    for (int index = 0; index < count; index += 1 + (index / 16)) {
      T expected = value_of(0, index);
      for (int other = 1; other < size; ++other) expected = combine(expected, value_of(other, index));
      CHECK(values[index] == expected);
    }
  }
}

template <class T>
T extreme(int of_rank, int index) {
  using Limits = std::numeric_limits<T>;
  const T values[] = {Limits::max(), Limits::lowest(), T(Limits::max() - 1), T((Limits::max() / 2) + 1), 0, 1, T(-1)};
  return values[scramble(of_rank, index) % std::size(values)];
}

template <class T>
void extremes_are_ordered(MPI_Datatype type) {
  matches_serial_loop<T>(type, MPI_MAX, extreme, [](T left, T right) { return std::max(left, right); });
  matches_serial_loop<T>(type, MPI_MIN, extreme, [](T left, T right) { return std::min(left, right); });
}

template <class T>
void integers_wrap_round(MPI_Datatype type) {
  using Wide = std::uint64_t;
  extremes_are_ordered<T>(type);
  matches_serial_loop<T>(type, MPI_SUM, extreme, [](T left, T right) { return T(Wide(left) + Wide(right)); });
  matches_serial_loop<T>(type, MPI_PROD, extreme, [](T left, T right) { return T(Wide(left) * Wide(right)); });
  matches_serial_loop<T>(type, MPI_BAND, extreme, [](T left, T right) { return T(left & right); });
  matches_serial_loop<T>(type, MPI_BOR, extreme, [](T left, T right) { return T(left | right); });
  matches_serial_loop<T>(type, MPI_BXOR, extreme, [](T left, T right) { return T(left ^ right); });
  matches_serial_loop<T>(type, MPI_LAND, extreme, [](T left, T right) { return T(left != 0 && right != 0); });
  matches_serial_loop<T>(type, MPI_LOR, extreme, [](T left, T right) { return T(left != 0 || right != 0); });
  matches_serial_loop<T>(type, MPI_LXOR, extreme, [](T left, T right) { return T((left != 0) != (right != 0)); });
}

// Small whole numbers, so that no order of the operands rounds.
template <class T>
T small(int of_rank, int index) {
  const auto part = [&](int salt) { return static_cast<float>(scramble(of_rank + salt, index) % 5) - 2; };
  if constexpr (std::is_floating_point_v<T>) {
    return part(0);
  } else {
    return {part(0), part(100)};
  }
}

template <class T>
void sums_and_products_are_exact(MPI_Datatype type) {
  matches_serial_loop<T>(type, MPI_SUM, small, [](T left, T right) { return left + right; });
  matches_serial_loop<T>(type, MPI_PROD, small, [](T left, T right) { return left * right; });
  if constexpr (std::is_floating_point_v<T>) extremes_are_ordered<T>(type);
}

template <class T>
struct Located {
  T value;
  int index;

  bool operator==(const Located&) const = default;
};

template <class T>
void ties_go_to_the_lowest_index(MPI_Datatype type) {
  using Pair = Located<T>;
  const auto value_of = [](int of_rank, int index) { return Pair{extreme<T>(of_rank, index), size - of_rank}; };
  matches_serial_loop<Pair>(type, MPI_MAXLOC, value_of,
                            [](Pair left, Pair right) { return left.value > right.value ? left : right; });
  matches_serial_loop<Pair>(type, MPI_MINLOC, value_of,
                            [](Pair left, Pair right) { return left.value < right.value ? left : right; });
}

void an_ordered_operation_works_in_place_on_a_type_with_gaps() {
  for (const int count : counts) {
    ItemArray values(Spacing::gaps, count);
    ItemArray expected = values;
    values.fill({0, count, rank});
    for (int index = 0; index < count; ++index) {
      Item total = item_of(0, index);
      for (int other = 1; other < size; ++other) total = compose(total, item_of(other, index));
      expected.set(index, total);
    }
    CHECK_SUCCESS(MPI_Allreduce(MPI_IN_PLACE, values.at(0), count, values.type(), composition(), MPI_COMM_WORLD));
    CHECK(values.equals(expected, SIZE_MAX));
  }
}

// The values differ so much in size that nearly every bracketing rounds differently.
void sums_have_the_same_bits_whatever_the_rank_root_count_or_form() {
  constexpr int most = 50000;
  std::vector<double> values(most);
  for (int index = 0; index < most; ++index) {
    values[index] = std::ldexp(1.0 / (1 + scramble(rank, index)), static_cast<int>(scramble(index, rank) % 20));
  }
  std::vector<double> reference(most);
  CHECK_SUCCESS(MPI_Reduce(values.data(), reference.data(), most, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD));
  CHECK_SUCCESS(MPI_Bcast(reference.data(), most, MPI_DOUBLE, 0, MPI_COMM_WORLD));

  // After these, short sums go through shared memory.
  for (int barriers = 0; barriers < 40; ++barriers) CHECK_SUCCESS(MPI_Barrier(MPI_COMM_WORLD));
  for (const int count : {1, 30, 1500, 3000, most}) {
    std::vector<double> sums(count);
    const auto same_bits = [&] { return std::equal(sums.begin(), sums.end(), reference.begin()); };
    CHECK_SUCCESS(MPI_Allreduce(values.data(), sums.data(), count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD));
    CHECK(same_bits());
    sums.assign(count, 0);
    for (int root = 0; root < size; ++root) {
      MPI_Request request;
      CHECK_SUCCESS(
          MPI_Ireduce(values.data(), sums.data(), count, MPI_DOUBLE, MPI_SUM, root, MPI_COMM_WORLD, &request));
      CHECK_SUCCESS(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    CHECK(same_bits());
  }
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  rank = rank_in(MPI_COMM_WORLD);
  size = size_of(MPI_COMM_WORLD);
  for (MPI_Datatype type : {MPI_SIGNED_CHAR, MPI_INT8_T}) integers_wrap_round<std::int8_t>(type);
  for (MPI_Datatype type : {MPI_UNSIGNED_CHAR, MPI_UINT8_T}) integers_wrap_round<std::uint8_t>(type);
  for (MPI_Datatype type : {MPI_SHORT, MPI_INT16_T}) integers_wrap_round<std::int16_t>(type);
  for (MPI_Datatype type : {MPI_UNSIGNED_SHORT, MPI_UINT16_T}) integers_wrap_round<std::uint16_t>(type);
  for (MPI_Datatype type : {MPI_INT, MPI_INT32_T}) integers_wrap_round<std::int32_t>(type);
  for (MPI_Datatype type : {MPI_UNSIGNED, MPI_UINT32_T}) integers_wrap_round<std::uint32_t>(type);
  for (MPI_Datatype type : {MPI_LONG, MPI_LONG_LONG, MPI_INT64_T}) integers_wrap_round<std::int64_t>(type);
  for (MPI_Datatype type : {MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T}) {
    integers_wrap_round<std::uint64_t>(type);
  }
  sums_and_products_are_exact<float>(MPI_FLOAT);
  sums_and_products_are_exact<double>(MPI_DOUBLE);
  sums_and_products_are_exact<long double>(MPI_LONG_DOUBLE);
  sums_and_products_are_exact<std::complex<float>>(MPI_C_FLOAT_COMPLEX);
  sums_and_products_are_exact<std::complex<double>>(MPI_C_DOUBLE_COMPLEX);
  sums_and_products_are_exact<std::complex<long double>>(MPI_C_LONG_DOUBLE_COMPLEX);
  ties_go_to_the_lowest_index<short>(MPI_SHORT_INT);
  ties_go_to_the_lowest_index<int>(MPI_2INT);
  ties_go_to_the_lowest_index<long>(MPI_LONG_INT);
  ties_go_to_the_lowest_index<float>(MPI_FLOAT_INT);
  ties_go_to_the_lowest_index<double>(MPI_DOUBLE_INT);
  ties_go_to_the_lowest_index<long double>(MPI_LONG_DOUBLE_INT);
  an_ordered_operation_works_in_place_on_a_type_with_gaps();
  sums_have_the_same_bits_whatever_the_rank_root_count_or_form();
  MPI_Finalize();
}
