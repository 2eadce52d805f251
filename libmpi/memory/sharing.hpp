// Copies from the GPU memory of another process of this node, by the driver's IPC.
#pragma once

#include <cstdint>
#include <optional>

#include "libmpi/memory/block.hpp"
#include "libmpi/memory/cuda.hpp"
#include "libmpi/support/buffer.hpp"

namespace mpid::memory {

// Where contiguous data lies. It travels as bytes.
struct SharedAddress {
  cuda::IpcHandle handle{};
  std::uint64_t allocation_id = 0;
  std::uint64_t allocation_start = 0;  // in its owner's process
  std::uint64_t allocation_bytes = 0;
  std::uint64_t offset = 0;
};

struct SharedData {
  SharedAddress address;
  Block packed;  // holds data that had gaps, and must stay until that has been read
};

enum class Reader : std::uint8_t { neighbour, this_process };

// None if the driver cannot share that memory, whatever the reason. Staging then reports a lasting error.
std::optional<SharedData> share(const Buffer& data, Reader reader);

// Starts to fill `into`, which lies on a GPU, and returns that. It returns null if the memory cannot be mapped. `owner`
// is any number that stands for the other process.
Gpu* start_shared_read(const Buffer& into, const SharedAddress& from, std::uint32_t owner);
// The same for what this process has shared with itself. It waits.
void read_own(const Buffer& into, const SharedAddress& from);

// Mapping is slow, so it is kept. But it keeps its owner's cudaFree() from freeing anything, so not for long.
// Returns whether any mapping is left.
bool unmap_unused_since(std::int64_t time_ns);

}  // namespace mpid::memory
