// The constants of datatype constructors, between this ABI and the core.
#pragma once

#include "libmpi/abi/abi.hpp"
#include "libmpi/datatype/definition.hpp"

namespace mpid::bindings {

// In the order of the core's enums.
inline constexpr int abi_orders[] = {MPI_ORDER_C, MPI_ORDER_FORTRAN};
inline constexpr int abi_distributions[] = {MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
inline constexpr int abi_combiners[] = {
    MPI_COMBINER_DUP,      MPI_COMBINER_CONTIGUOUS,  MPI_COMBINER_VECTOR,        MPI_COMBINER_HVECTOR,
    MPI_COMBINER_INDEXED,  MPI_COMBINER_HINDEXED,    MPI_COMBINER_INDEXED_BLOCK, MPI_COMBINER_HINDEXED_BLOCK,
    MPI_COMBINER_STRUCT,   MPI_COMBINER_SUBARRAY,    MPI_COMBINER_DARRAY,        MPI_COMBINER_RESIZED,
    MPI_COMBINER_F90_REAL, MPI_COMBINER_F90_COMPLEX, MPI_COMBINER_F90_INTEGER,
};

inline Count position_in(std::span<const int> constants, Count value, const char* what) {
  for (Count i = 0; i < std::ssize(constants); ++i) {
    if (constants[i] == value) return i;
  }
  fail(ErrorCode::arg, "{} is not {}", value, what);
}

inline Count core_argument(datatype::Role role, Count value) {
  if (role == datatype::Role::order) return position_in(abi_orders, value, "MPI_ORDER_C or MPI_ORDER_FORTRAN");
  if (role == datatype::Role::distribution) return position_in(abi_distributions, value, "an MPI_DISTRIBUTE_ constant");
  if (role == datatype::Role::block_size && value == MPI_DISTRIBUTE_DFLT_DARG) return datatype::default_block_size;
  return value;
}

inline Count abi_argument(datatype::Role role, Count value) {
  if (role == datatype::Role::order) return abi_orders[value];
  if (role == datatype::Role::distribution) return abi_distributions[value];
  if (role == datatype::Role::block_size && value == datatype::default_block_size) return MPI_DISTRIBUTE_DFLT_DARG;
  return value;
}

}  // namespace mpid::bindings
