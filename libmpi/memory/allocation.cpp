#include "libmpi/memory/allocation.hpp"

#include "libmpi/memory/driver.hpp"
#include "libmpi/memory/gpu.hpp"
#include "libmpi/support/error.hpp"

namespace mpid::memory {
namespace {

using cuda::Attribute;

// It fails before the program has initialised the driver, and the values then stay as they are.
template <std::size_t Size>
void ask(const void* address, const Attribute (&attributes)[Size], std::array<void*, Size> values) {
  const cuda::Driver* driver = loaded_driver();
  if (driver == nullptr || driver->pointer_get_attributes.function == nullptr) return;
  driver->pointer_get_attributes(Size, attributes, values.data(), address);
}

struct Kind {
  explicit Kind(const void* address) {
    ask(address, {Attribute::memory_type, Attribute::is_managed, Attribute::sync_memops},
        {&memory_type, &is_managed, &is_synchronous});
  }
  bool is_on_gpu() const { return memory_type == cuda::device_memory_type || is_managed != 0; }

  unsigned memory_type = 0;
  unsigned is_managed = 0;
  unsigned is_synchronous = 0;
};

}  // namespace

Allocation Allocation::at(const void* address) {
  Allocation found;
  ask(address,
      {Attribute::buffer_id, Attribute::range_start, Attribute::range_size, Attribute::context,
       Attribute::device_ordinal, Attribute::is_ipc_capable},
      {&found.id, static_cast<void*>(&found.start), &found.bytes, static_cast<void*>(&found.context),
       &found.device_ordinal, &found.is_ipc_capable});
  return found;
}

bool is_on_gpu(const void* address) { return Kind{address}.is_on_gpu(); }

bool take_if_on_gpu(const void* address) {
  const Kind kind{address};
  if (!kind.is_on_gpu()) return false;
  try {
    if (kind.is_synchronous == 0) Gpu::of(address).make_synchronous(address);
  } catch (const MpiError&) {  // the copy meets it again, and has a request to fail
  }
  return true;
}

}  // namespace mpid::memory
