#include "libmpi/abi/openmpi/encoding.hpp"

namespace mpid::abi::encoding {
namespace {

// A program may hold its own copy of each predefined object that it names (a copy relocation). So the objects must be
// as large as Open MPI's, and are only ever reached through the dynamic linker.
constexpr std::size_t object_bytes(ObjectKind kind) {
  switch (kind) {
    case ObjectKind::communicator:
    case ObjectKind::datatype:
    case ObjectKind::session:
    case ObjectKind::window:
      return 512;
    case ObjectKind::error_handler:
      return 1024;
    case ObjectKind::file:
      return 1536;
    case ObjectKind::op:
      return 2048;
    default:
      return 256;
  }
}

constexpr std::uint64_t fortran_key(ObjectKind kind, MPI_Fint handle) {
  return (static_cast<std::uint64_t>(kind) << 32) | static_cast<std::uint32_t>(handle);
}

}  // namespace

const void* predefined_object(HandleIndex index) {
  switch (index) {
#define PREDEFINED(kind, index, symbol, fortran) \
  case index:                                    \
    return symbol;
#include "predefined_handles.inc"
    default:
      return nullptr;
  }
}

MPI_Fint fortran_handle(ObjectKind /*kind*/, HandleIndex index) {
  switch (index) {
#define PREDEFINED(kind, index, symbol, fortran) \
  case index:                                    \
    return fortran;
#include "predefined_handles.inc"
    default:
      return index < HandleTable::first_user_index ? -1 : static_cast<MPI_Fint>(index);
  }
}

HandleIndex index_of_fortran(ObjectKind kind, MPI_Fint handle) {
  switch (fortran_key(kind, handle)) {
#define PREDEFINED(kind, index, symbol, fortran) \
  case fortran_key(ObjectKind::kind, fortran):   \
    return index;
#include "predefined_handles.inc"
    default:
      return handle < static_cast<MPI_Fint>(HandleTable::first_user_index) ? 0 : handle;
  }
}

}  // namespace mpid::abi::encoding

#define PREDEFINED(kind, index, symbol, fortran) \
  const uint32_t symbol[mpid::abi::encoding::object_bytes(mpid::ObjectKind::kind) / sizeof(uint32_t)] = {index};
#include "predefined_handles.inc"
