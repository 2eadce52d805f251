#include "libmpi/abi/mpich/encoding.hpp"

namespace mpid::abi::encoding {
namespace {

// The kind is part of the key because MPI_MESSAGE_NULL equals MPI_REQUEST_NULL.
constexpr std::uint64_t key(ObjectKind kind, std::uint32_t handle) {
  return (static_cast<std::uint64_t>(kind) << 32) | handle;
}

}  // namespace

HandleIndex predefined_index(ObjectKind kind, std::uint32_t handle) {
  switch (key(kind, handle)) {
#define PREDEFINED(kind, index, value, fortran) \
  case key(ObjectKind::kind, value):            \
    return index;
#include "predefined_handles.inc"
    default:
      return 0;
  }
}

std::uint32_t predefined_handle(HandleIndex index) {
  switch (index) {
#define PREDEFINED(kind, index, value, fortran) \
  case index:                                   \
    return value;
#include "predefined_handles.inc"
    default:
      return user_mark;
  }
}

}  // namespace mpid::abi::encoding
