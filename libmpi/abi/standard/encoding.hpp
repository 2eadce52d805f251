// The MPI 5.0 standard ABI. A handle is its index, in C and in Fortran.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <cstring>

#include "libmpi/support/object.hpp"

namespace mpid::abi::encoding {

template <class Handle>
std::uintptr_t index_of(ObjectKind /*kind*/, Handle handle) {
  return reinterpret_cast<std::uintptr_t>(handle);
}

template <class Handle>
Handle handle_at(ObjectKind /*kind*/, HandleIndex index) {
  return reinterpret_cast<Handle>(std::uintptr_t{index});  // NOLINT(performance-no-int-to-ptr)
}

inline MPI_Fint fortran_handle(ObjectKind /*kind*/, HandleIndex index) { return static_cast<MPI_Fint>(index); }
inline HandleIndex index_of_fortran(ObjectKind /*kind*/, MPI_Fint handle) { return handle; }

inline std::uint64_t status_bytes(const MPI_Status& status) {
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, &status.MPI_internal[1], sizeof bytes);
  return bytes;
}

inline bool status_cancelled(const MPI_Status& status) { return status.MPI_internal[0] != 0; }

inline void set_private_status(MPI_Status& status, std::uint64_t bytes, bool cancelled) {
  status.MPI_internal[0] = cancelled ? 1 : 0;
  std::memcpy(&status.MPI_internal[1], &bytes, sizeof bytes);
}

}  // namespace mpid::abi::encoding
