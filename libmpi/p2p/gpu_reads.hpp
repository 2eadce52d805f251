// Copies from a neighbour's GPU memory into ours, which go on in the background.
#pragma once

#include <cstdint>
#include <functional>

#include "libmpi/memory/sharing.hpp"
#include "libmpi/p2p/request.hpp"
#include "libmpi/transport/process_id.hpp"

namespace mpid::p2p {

// Returns false if that memory is out of reach. Otherwise `done` is called from progress, after any error has been
// noted in `request`.
bool start_gpu_read(const Buffer& into, const memory::SharedAddress& from, transport::ProcessIndex owner,
                    Request& request, std::function<void()> done);

void unmap_idle_gpu_memory(std::int64_t now_ns);

}  // namespace mpid::p2p
