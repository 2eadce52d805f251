// What the programs of this folder share.
#pragma once

#include <numeric>

#include "tests/gpu/cuda.hpp"
#include "tests/gpu/stand_in/controls.hpp"

#define WORLD MPI_COMM_WORLD

inline constexpr int short_count = 1000;           // of ints, in an eager message
inline constexpr int long_count = (5 << 18) + 17;  // in several pieces
inline constexpr std::uint64_t long_bytes = long_count * sizeof(int);

inline std::vector<int> numbers_from(int first, int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

inline MPI_Datatype every_second_int(int count) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_vector(count, 1, 2, MPI_INT, &type);
  MPI_Type_commit(&type);
  return type;
}

// Only the stand-in has these two.
inline stand_in::Counts driver_counts() {
  stand_in::Counts counts;
  reinterpret_cast<decltype(&stand_in_count)>(cuda::find("stand_in_count"))(&counts);
  return counts;
}

inline void make_driver_fail(const char* function, int error, int successes = 0) {
  reinterpret_cast<decltype(&stand_in_fail)>(cuda::find("stand_in_fail"))(function, error, successes);
}
