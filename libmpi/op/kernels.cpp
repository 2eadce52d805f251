// Each operation is written once, for one value. For the scalars that the CPU supports, it is compiled into one loop
// for each instruction set, and the best loop is chosen at run time. All loops give the same bits.
#include "libmpi/op/kernels.hpp"

#include <algorithm>
#include <complex>
#include <cstdint>
#include <type_traits>

#include "libmpi/datatype/scalars.hpp"

namespace mpid::op {
namespace {

// Integers are added and multiplied as unsigned, and never promoted to int, so that overflow wraps.
template <class T>
using Promoted = std::conditional_t<std::is_integral_v<T> && sizeof(T) < sizeof(unsigned), unsigned, T>;

// clang-format off
struct Sum        { template <class T> static T of(T a, T b) { return static_cast<T>(a + b); } };
struct Product    { template <class T> static T of(T a, T b) { return static_cast<T>(Promoted<T>{a} * b); } };
struct Minimum    { template <class T> static T of(T a, T b) { return a < b ? a : b; } };
struct Maximum    { template <class T> static T of(T a, T b) { return a > b ? a : b; } };
struct BitAnd     { template <class T> static T of(T a, T b) { return a & b; } };
struct BitOr      { template <class T> static T of(T a, T b) { return a | b; } };
struct BitXor     { template <class T> static T of(T a, T b) { return a ^ b; } };
struct LogicalAnd { template <class T> static T of(T a, T b) { return T{a != 0} & T{b != 0}; } };
struct LogicalOr  { template <class T> static T of(T a, T b) { return (a | b) != 0; } };
struct LogicalXor { template <class T> static T of(T a, T b) { return T{a != 0} ^ T{b != 0}; } };
// clang-format on

template <class Operation, class T>
T result_at(const void* left, const void* right, Count index) {
  return Operation::of(datatype::load_unaligned<T>(static_cast<const std::byte*>(left) + (index * sizeof(T))),
                       datatype::load_unaligned<T>(static_cast<const std::byte*>(right) + (index * sizeof(T))));
}

template <class Operation, class T>
void scalar_loop(const void* left, const void* right, void* out, Count count) {
  for (Count i = 0; i < count; ++i) {
    datatype::store_unaligned(static_cast<std::byte*>(out) + (i * sizeof(T)), result_at<Operation, T>(left, right, i));
  }
}

// The inner loop has a fixed length and independent lanes, so the compiler vectorises it.
template <class Operation, class T, Count vector_bytes>
[[gnu::always_inline]] inline void vector_loop(const void* left, const void* right, void* out, Count count) {
  constexpr Count lanes = vector_bytes / sizeof(T);
  auto* to = static_cast<std::byte*>(out);
  Count i = 0;
  for (; i + lanes <= count; i += lanes) {
#if defined(__clang__)
#pragma clang loop vectorize(assume_safety) unroll(disable)
#else
#pragma GCC ivdep
#endif
    for (Count lane = 0; lane < lanes; ++lane) {
      datatype::store_unaligned(to + ((i + lane) * sizeof(T)), result_at<Operation, T>(left, right, i + lane));
    }
  }
  for (; i < count; ++i) datatype::store_unaligned(to + (i * sizeof(T)), result_at<Operation, T>(left, right, i));
}

template <class Operation, class T>
void baseline_loop(const void* left, const void* right, void* out, Count count) {
  vector_loop<Operation, T, 64>(left, right, out, count);
}

#if defined(__x86_64__)
template <class Operation, class T>
[[gnu::target("avx2")]] void avx2_loop(const void* left, const void* right, void* out, Count count) {
  vector_loop<Operation, T, 32>(left, right, out, count);
}

template <class Operation, class T>
[[gnu::target("avx512f,avx512bw,avx512dq")]] void avx512_loop(const void* left, const void* right, void* out,
                                                              Count count) {
  vector_loop<Operation, T, 64>(left, right, out, count);
}

// The first processors with AVX-512 slow their clock for it, which costs the program more than a reduction gains. Those
// that have VBMI2 do not.
Kernel best_of(Kernel baseline, Kernel avx2, Kernel avx512) {
  if (__builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512dq")) return avx512;
  return __builtin_cpu_supports("avx2") ? avx2 : baseline;
}
#endif

template <class Operation, class T>
Kernel loop_of() {
  if constexpr (sizeof(T) > 8 || std::is_same_v<T, datatype::Real16>) {
    return scalar_loop<Operation, T>;
  } else {
#if defined(__x86_64__)
    return best_of(baseline_loop<Operation, T>, avx2_loop<Operation, T>, avx512_loop<Operation, T>);
#else
    return baseline_loop<Operation, T>;
#endif
  }
}

template <class Bits>
Kernel logical_kernel(OpId op) {
  if (op == OpId::logical_and) return loop_of<LogicalAnd, Bits>();
  if (op == OpId::logical_or) return loop_of<LogicalOr, Bits>();
  if (op == OpId::logical_xor) return loop_of<LogicalXor, Bits>();
  return nullptr;
}

template <class T, class Summed = T>
Kernel number_kernel(OpId op) {
  if (op == OpId::sum) return loop_of<Sum, Summed>();
  if (op == OpId::product) return loop_of<Product, Summed>();
  if (op == OpId::min) return loop_of<Minimum, T>();
  if (op == OpId::max) return loop_of<Maximum, T>();
  return nullptr;
}

// As other MPIs do, we let characters and bytes count as integers, and all integers as truth values.
template <class T, class Bits>
Kernel integer_kernel(OpId op, datatype::Family family) {
  if (const Kernel logical = logical_kernel<Bits>(op); logical != nullptr || family == datatype::Family::logical)
    return logical;
  if (op == OpId::bit_and) return loop_of<BitAnd, Bits>();
  if (op == OpId::bit_or) return loop_of<BitOr, Bits>();
  if (op == OpId::bit_xor) return loop_of<BitXor, Bits>();
  return number_kernel<T, Bits>(op);
}

template <class T>
void complex_sum(const void* left, const void* right, void* out, Count count) {
  loop_of<Sum, T>()(left, right, out, 2 * count);
}

template <class T>
Kernel real_kernel(OpId op, datatype::Family family) {
  if (family == datatype::Family::real) return number_kernel<T>(op);
  if (op == OpId::sum) return complex_sum<T>;
  if (op == OpId::product)
    return scalar_loop<Product, std::complex<T>>;  // wider loops would use FMA, and round differently
  return nullptr;
}

// MPI_MINLOC and MPI_MAXLOC. The padding of a pair is never written.
template <bool smallest, class Value, class Index, Spacing spacing>
void location_loop(const void* left, const void* right, void* out, Count count) {
  constexpr Count widest = std::max(sizeof(Value), sizeof(Index));
  constexpr Count index_offset = spacing == Spacing::packed ? sizeof(Value) : widest;
  constexpr Count stride = spacing == Spacing::packed ? sizeof(Value) + sizeof(Index) : 2 * widest;
  for (Count at = 0; at < count * stride; at += stride) {
    const std::byte* first = static_cast<const std::byte*>(left) + at;
    const std::byte* second = static_cast<const std::byte*>(right) + at;
    const auto a = datatype::load_unaligned<Value>(first);
    const auto b = datatype::load_unaligned<Value>(second);
    const auto a_index = datatype::load_unaligned<Index>(first + index_offset);
    const auto b_index = datatype::load_unaligned<Index>(second + index_offset);
    const bool first_wins = a == b ? a_index < b_index : (smallest ? a < b : a > b);
    datatype::store_unaligned(static_cast<std::byte*>(out) + at, first_wins ? a : b);
    datatype::store_unaligned(static_cast<std::byte*>(out) + at + index_offset, first_wins ? a_index : b_index);
  }
}

template <class Value, class Index, Spacing spacing>
Kernel location_kernel(OpId op) {
  if (op == OpId::min_location) return location_loop<true, Value, Index, spacing>;
  if (op == OpId::max_location) return location_loop<false, Value, Index, spacing>;
  return nullptr;
}

template <Spacing spacing>
Kernel pair_kernel(OpId op, datatype::TypeId type) {
  switch (type) {
    case datatype::TypeId::float_int:
      return location_kernel<float, int, spacing>(op);
    case datatype::TypeId::double_int:
      return location_kernel<double, int, spacing>(op);
    case datatype::TypeId::long_int:
      return location_kernel<long, int, spacing>(op);
    case datatype::TypeId::two_int:
    case datatype::TypeId::two_integer:
      return location_kernel<int, int, spacing>(op);
    case datatype::TypeId::short_int:
      return location_kernel<short, int, spacing>(op);
    case datatype::TypeId::long_double_int:
      return location_kernel<long double, int, spacing>(op);
    case datatype::TypeId::two_real:
      return location_kernel<float, float, spacing>(op);
    case datatype::TypeId::two_double_precision:
      return location_kernel<double, double, spacing>(op);
    default:
      return nullptr;
  }
}

}  // namespace

Kernel find_kernel(OpId op, const datatype::Predefined& type, Spacing spacing) {
  if (type.family == datatype::Family::other) return nullptr;
  if (type.family == datatype::Family::pair) {
    return spacing == Spacing::packed ? pair_kernel<Spacing::packed>(op, type.id)
                                      : pair_kernel<Spacing::padded>(op, type.id);
  }
  switch (type.scalar) {
    case datatype::Scalar::int8:
      return integer_kernel<std::int8_t, std::uint8_t>(op, type.family);
    case datatype::Scalar::uint8:
      return integer_kernel<std::uint8_t, std::uint8_t>(op, type.family);
    case datatype::Scalar::int16:
      return integer_kernel<std::int16_t, std::uint16_t>(op, type.family);
    case datatype::Scalar::uint16:
      return integer_kernel<std::uint16_t, std::uint16_t>(op, type.family);
    case datatype::Scalar::int32:
      return integer_kernel<std::int32_t, std::uint32_t>(op, type.family);
    case datatype::Scalar::uint32:
      return integer_kernel<std::uint32_t, std::uint32_t>(op, type.family);
    case datatype::Scalar::int64:
      return integer_kernel<std::int64_t, std::uint64_t>(op, type.family);
    case datatype::Scalar::uint64:
      return integer_kernel<std::uint64_t, std::uint64_t>(op, type.family);
    case datatype::Scalar::int128:
      return integer_kernel<datatype::Int128, datatype::Uint128>(op, type.family);
    case datatype::Scalar::brain16:
      return number_kernel<datatype::BrainFloat>(op);
    case datatype::Scalar::real16:
      return real_kernel<datatype::Real16>(op, type.family);
    case datatype::Scalar::real32:
      return real_kernel<float>(op, type.family);
    case datatype::Scalar::real64:
      return real_kernel<double>(op, type.family);
    case datatype::Scalar::real128:
      return real_kernel<datatype::Real128>(op, type.family);
    case datatype::Scalar::long_double:
      return real_kernel<long double>(op, type.family);
  }
  return nullptr;
}

}  // namespace mpid::op
