// One operation on a window's memory, and its execution by a process that can address that memory.
#pragma once

#include <cstdint>

#include "libmpi/datatype/datatype.hpp"
#include "libmpi/op/op.hpp"
#include "libmpi/rma/locks.hpp"

namespace mpid::rma {

// Each buffer comes from Datatype::buffer() or has no layout, so type_of() can recover its datatype.
struct Access {
  enum class Kind : std::uint8_t { put, get, accumulate, get_accumulate, compare_and_swap };

  Kind kind{};
  Buffer origin;  // no longer than the target; for compare-and-swap the new value, and then the one to compare with
  Buffer result;  // no shorter than the target
  Buffer target;  // at the origin its base is an offset into the target's part of the window
  const op::Op* op = nullptr;
  const datatype::Datatype* element = nullptr;  // the predefined type that `op` works on
  bool has_request = false;                     // for MPI_Rput and the other request-based calls

  bool is_atomic() const { return kind != Kind::put && kind != Kind::get; }
  bool fetches() const { return kind != Kind::put && kind != Kind::accumulate; }
};

inline const datatype::Datatype& type_of(const Buffer& data) {
  return static_cast<const datatype::Datatype&>(*data.layout);
}

// The bytes that the buffer spans, relative to its base.
inline datatype::Datatype::Span span_of(const Buffer& data) {
  const auto bytes = static_cast<Count>(data.bytes);
  if (data.layout == nullptr) return {0, bytes};
  return type_of(data).span(bytes / type_of(data).size());
}

void update_atomically(const Access& access, UpdateLock& lock);

// The target's base must be its address in this process.
inline void execute(const Access& access, UpdateLock& lock) {
  if (access.kind == Access::Kind::put) return copy_stream(access.origin, access.target, access.origin.bytes);
  if (access.kind == Access::Kind::get) return copy_stream(access.target, access.result, access.target.bytes);
  update_atomically(access, lock);
}

}  // namespace mpid::rma
