// Where a datatype's bytes lie in memory, without their types. A run is a contiguous range of them, and the stream is
// all of them in packing order.
//
// A shape is a tree that is simplified as it is built: adjacent runs merge, and regular lists become repeats. Its
// memory does not grow with any repeat count, and any offset in its stream is reached without walking what lies before.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "libmpi/support/buffer.hpp"
#include "libmpi/support/function_ref.hpp"

namespace mpid::datatype {

struct Pattern;

struct Shape {
  Count offset = 0;  // of the first byte of the stream
  Count bytes = 0;
  std::shared_ptr<const Pattern> pattern;  // null: the bytes are contiguous
};

using RunVisitor = FunctionRef<void(Count offset, Count bytes)>;

// These three see `shape` repeated without end, `extent` bytes apart, and start `skip` bytes into that stream.
void pack_shape(const Shape& shape, Count extent, const std::byte* base, Count skip, std::span<std::byte> piece);
void unpack_shape(const Shape& shape, Count extent, std::byte* base, Count skip, std::span<const std::byte> piece);
void visit_shape(const Shape& shape, Count extent, Count skip, Count bytes, RunVisitor visit);

}  // namespace mpid::datatype
