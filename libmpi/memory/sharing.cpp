#include "libmpi/memory/sharing.hpp"

#include <algorithm>
#include <vector>

#include "libmpi/memory/allocation.hpp"
#include "libmpi/memory/gpu.hpp"
#include "libmpi/memory/gpu_layout.hpp"
#include "libmpi/memory/kernel.hpp"
#include "libmpi/support/clock.hpp"
#include "libmpi/support/error.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::memory {
namespace {

struct Mapping {
  bool is_of(const SharedAddress& other) const {
    return source.allocation_id == other.allocation_id && source.handle.bytes == other.handle.bytes;
  }
  bool overlaps(const SharedAddress& other) const {
    return source.allocation_start < other.allocation_start + other.allocation_bytes &&
           other.allocation_start < source.allocation_start + source.allocation_bytes;
  }

  Gpu* gpu = nullptr;
  std::uint32_t owner = 0;
  SharedAddress source;
  std::byte* start = nullptr;  // null if the driver has refused, as between devices that have no path
  std::uint64_t id = 0;        // of the Allocation there
  std::int64_t used_ns = 0;
};

// The engine's lock guards them.
std::vector<Mapping>& mappings() {
  static auto& all = *new std::vector<Mapping>;
  return all;
}

// One that has gone with its context is no longer known to the driver.
void unmap_if(FunctionRef<bool(const Mapping&)> is_unwanted) {
  std::erase_if(mappings(), [&](const Mapping& mapping) {
    if (!is_unwanted(mapping)) return false;
    try {
      if (mapping.start != nullptr && Allocation::at(mapping.start).id == mapping.id)
        mapping.gpu->close_ipc(mapping.start);
    } catch (const MpiError&) {  // the next copy in that context reports it
    }
    return true;
  });
}

// An allocation at the address of another has replaced that, and the driver maps it only once the old one is unmapped.
Mapping& map(Gpu& gpu, const SharedAddress& source, std::uint32_t owner) {
  const auto found = std::ranges::find_if(
      mappings(), [&](const Mapping& each) { return each.owner == owner && each.gpu == &gpu && each.is_of(source); });
  if (found != mappings().end()) return *found;
  unmap_if([&](const Mapping& each) { return each.owner == owner && !each.is_of(source) && each.overlaps(source); });
  if (mappings().size() >= tuning.gpu.max_mappings)
    unmap_unused_since(std::ranges::min(mappings(), {}, &Mapping::used_ns).used_ns);
  Mapping& mapping = mappings().emplace_back(Mapping{.gpu = &gpu, .owner = owner, .source = source});
  try {
    mapping.start = gpu.open_ipc(source.handle);
    mapping.id = Allocation::at(mapping.start).id;
  } catch (const MpiError&) {  // the data is staged instead
  }
  return mapping;
}

}  // namespace

std::optional<SharedData> share(const Buffer& data, Reader reader) try {
  Gpu& gpu = gpu_of(data);
  SharedData shared;
  const std::byte* first = data.base;
  if (!data.is_contiguous()) {
    shared.packed = gpu.take(Block::Place::device, data.bytes);
    first = shared.packed.start();
    start_packing(gpu, data, 0, {shared.packed.start(), data.bytes});
    gpu.finish();
  }
  const Allocation allocation = Allocation::at(first);
  shared.address = {.allocation_id = allocation.id,
                    .allocation_start = as_argument(allocation.start),
                    .allocation_bytes = allocation.bytes,
                    .offset = as_argument(first) - as_argument(allocation.start)};
  if (reader == Reader::this_process) return shared;
  if (allocation.is_ipc_capable == 0 || !allocation.holds(first, data.bytes)) return {};
  shared.address.handle = gpu.ipc_handle_of(allocation.start);
  return shared;
} catch (const MpiError&) {
  return {};
}

Gpu* start_shared_read(const Buffer& into, const SharedAddress& from, std::uint32_t owner) {
  Gpu& gpu = gpu_of(into);
  Mapping& mapping = map(gpu, from, owner);
  mapping.used_ns = monotonic_ns();
  if (mapping.start == nullptr) return nullptr;
  start_unpacking(gpu, into, 0, {mapping.start + from.offset, into.bytes});
  return &gpu;
}

void read_own(const Buffer& into, const SharedAddress& from) {
  copy_stream(gpu_bytes_at(reinterpret_cast<void*>(from.allocation_start + from.offset), into.bytes), into, into.bytes);
}

bool unmap_unused_since(std::int64_t time_ns) {
  unmap_if([&](const Mapping& each) { return each.used_ns <= time_ns; });
  return !mappings().empty();
}

}  // namespace mpid::memory
