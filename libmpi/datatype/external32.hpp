// The external32 representation: big-endian, IEEE, without gaps, and with sizes that the standard fixes.
#pragma once

#include <span>

#include "libmpi/datatype/datatype.hpp"

namespace mpid::datatype {

// `out` has room for `count` times the type's external32_size. Integers that are wider here keep their low bytes.
void pack_external32(const void* base, Count count, const Datatype& type, std::byte* out);

// Takes as many whole elements as `in` has, up to `count` of `type`. Returns their native size.
Count unpack_external32(std::span<const std::byte> in, void* base, Count count, const Datatype& type);

}  // namespace mpid::datatype
