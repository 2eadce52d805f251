// The checks of the (address, count, datatype) triples by which users describe data.
#pragma once

#include "libmpi/abi/abi.hpp"
#include "libmpi/datatype/datatype.hpp"
#include "libmpi/support/error.hpp"

namespace mpid::bindings {

// A committed type, as communication needs. Type constructors and queries accept any type, and use checked<Datatype>().
inline datatype::Datatype& checked_datatype(MPI_Datatype handle) {
  datatype::Datatype& type = checked<datatype::Datatype>(handle);
  if (!type.committed()) [[unlikely]]
    fail(ErrorCode::type, "the datatype is not committed: call MPI_Type_commit first");
  return type;
}

// The size of `count` of `type`.
inline Count checked_bytes(Count count, const datatype::Datatype& type) {
  if (count < 0) [[unlikely]]
    fail(ErrorCode::count, "the count {} is negative", count);
  Count bytes = 0;
  if (__builtin_mul_overflow(count, type.size(), &bytes)) [[unlikely]]
    fail(ErrorCode::count, "{} items of {} bytes each are more than memory can hold", count, type.size());
  return bytes;
}

// A null address is MPI_BOTTOM, which needs a type with absolute addresses. The caller deals with MPI_IN_PLACE first.
[[gnu::always_inline]] inline Buffer checked_buffer(const void* address, Count count, const datatype::Datatype& type) {
  if (checked_bytes(count, type) != 0) {
    if (address == nullptr && type.true_lower_bound() == 0) [[unlikely]]
      fail(ErrorCode::buffer, "the buffer is a null pointer");
    if (address == MPI_IN_PLACE) [[unlikely]]
      fail(ErrorCode::buffer, "MPI_IN_PLACE is not allowed for this buffer");
  }
  return type.buffer(address, count);
}

inline Buffer checked_buffer(const void* address, Count count, MPI_Datatype type) {
  if (count < 0) [[unlikely]]
    fail(ErrorCode::count, "the count {} is negative", count);
  return checked_buffer(address, count, checked_datatype(type));
}

}  // namespace mpid::bindings
