// A read or write that one process does by itself.
#pragma once

#include "libmpi/io/access.hpp"

namespace mpid::io {

// Returns how much of the stream moved, which is less than all only if a read meets the end of the file.
Count transfer_independently(const Storage& storage, const View& view, const Access& access, ByteRange positions);

}  // namespace mpid::io
