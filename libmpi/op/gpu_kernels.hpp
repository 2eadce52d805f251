// The predefined operations on a GPU. They give the same bits as on the host, except within a NaN.
#pragma once

#include <initializer_list>

#include "libmpi/memory/block.hpp"
#include "libmpi/op/op.hpp"

namespace mpid::op {

// The GPU on which all of these lie, if it has a kernel for them. Empty buffers do not count.
memory::Gpu* gpu_that_combines(const Op& op, const datatype::Datatype& type, std::initializer_list<Buffer> buffers);

// out = left op right, on that GPU. It waits.
void combine_on(memory::Gpu& gpu, const Op& op, const datatype::Datatype& type, const Buffer& left, const Buffer& right,
                const Buffer& out);

}  // namespace mpid::op
