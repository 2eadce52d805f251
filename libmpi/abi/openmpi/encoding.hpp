// Open MPI's ABI, versions 4 and 5. A predefined handle is the address of an exported object, which starts with the
// index. Any other handle is odd, and holds the index. In Fortran the predefined handles are small numbers.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <cstring>

#include "libmpi/support/handles.hpp"

// Tested by the few bindings that accept what Open MPI accepts and the standard forbids.
#define MPID_OPEN_MPI_ABI

namespace mpid::abi::encoding {

const void* predefined_object(HandleIndex index);

template <class Handle>
std::uintptr_t index_of(ObjectKind /*kind*/, Handle handle) {
  const auto bits = reinterpret_cast<std::uintptr_t>(handle);
  if (bits % 2 != 0) return bits / 2;
  return bits < 4096 ? 0 : *reinterpret_cast<const HandleIndex*>(handle);
}

template <class Handle>
Handle handle_at(ObjectKind /*kind*/, HandleIndex index) {
  if (index < HandleTable::first_user_index) return static_cast<Handle>(const_cast<void*>(predefined_object(index)));
  return reinterpret_cast<Handle>((std::uintptr_t{index} * 2) + 1);  // NOLINT(performance-no-int-to-ptr)
}

MPI_Fint fortran_handle(ObjectKind kind, HandleIndex index);
HandleIndex index_of_fortran(ObjectKind kind, MPI_Fint handle);

inline std::uint64_t status_bytes(const MPI_Status& status) {
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, status.bytes, sizeof bytes);
  return bytes;
}

inline bool status_cancelled(const MPI_Status& status) { return status.cancelled != 0; }

inline void set_private_status(MPI_Status& status, std::uint64_t bytes, bool cancelled) {
  status.cancelled = cancelled ? 1 : 0;
  std::memcpy(status.bytes, &bytes, sizeof bytes);
}

}  // namespace mpid::abi::encoding
