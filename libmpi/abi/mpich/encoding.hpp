// MPICH's ABI. A handle is an int, the same in C and in Fortran. A handle that we create holds the index, and has the
// two top bits set, which no predefined one has. Only MPI_File is a pointer, whose value is that same number.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <type_traits>

#include "libmpi/support/handles.hpp"

#define MPID_MPICH_ABI

namespace mpid::abi::encoding {

inline constexpr std::uint32_t user_mark = 0xc0000000;

HandleIndex predefined_index(ObjectKind kind, std::uint32_t handle);
std::uint32_t predefined_handle(HandleIndex index);

inline HandleIndex index_of_fortran(ObjectKind kind, MPI_Fint handle) {
  const auto bits = static_cast<std::uint32_t>(handle);
  return bits >= user_mark + HandleTable::first_user_index ? bits - user_mark : predefined_index(kind, bits);
}

inline MPI_Fint fortran_handle(ObjectKind /*kind*/, HandleIndex index) {
  return static_cast<MPI_Fint>(index < HandleTable::first_user_index ? predefined_handle(index) : user_mark + index);
}

template <class Handle>
std::uintptr_t index_of(ObjectKind kind, Handle handle) {
  if constexpr (std::is_pointer_v<Handle>) {
    return index_of_fortran(kind, static_cast<MPI_Fint>(reinterpret_cast<std::intptr_t>(handle)));
  } else {
    return index_of_fortran(kind, handle);
  }
}

template <class Handle>
Handle handle_at(ObjectKind kind, HandleIndex index) {
  if constexpr (std::is_pointer_v<Handle>) {
    return reinterpret_cast<Handle>(std::intptr_t{fortran_handle(kind, index)});  // NOLINT(performance-no-int-to-ptr)
  } else {
    return fortran_handle(kind, index);
  }
}

inline std::uint64_t status_bytes(const MPI_Status& status) {
  return (std::uint64_t{status.bytes_high_and_cancelled >> 1} << 32) | status.bytes_low;
}

inline bool status_cancelled(const MPI_Status& status) { return (status.bytes_high_and_cancelled & 1) != 0; }

inline void set_private_status(MPI_Status& status, std::uint64_t bytes, bool cancelled) {
  status.bytes_low = static_cast<unsigned>(bytes);
  status.bytes_high_and_cancelled = static_cast<unsigned>(bytes >> 32 << 1) | (cancelled ? 1 : 0);
}

}  // namespace mpid::abi::encoding
