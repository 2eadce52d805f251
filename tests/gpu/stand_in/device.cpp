#include "tests/gpu/stand_in/device.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace stand_in {
namespace {

using Kind = Allocation::Kind;

constexpr std::uint64_t page_bytes = 2 << 20;
std::uint64_t last_id = 0;

std::uint64_t reserved_bytes(std::uint64_t bytes) { return ((bytes / page_bytes) + 2) * page_bytes; }

// As with the driver, an allocation gets the address of the last freed one of its size.
std::multimap<std::uint64_t, std::byte*>& free_addresses = *new std::multimap<std::uint64_t, std::byte*>;

std::byte* take_addresses(std::uint64_t bytes) {
  const auto [first, end] = free_addresses.equal_range(reserved_bytes(bytes));
  if (first != end) return free_addresses.extract(std::prev(end)).mapped();
  auto* start =
      static_cast<std::byte*>(::mmap(nullptr, reserved_bytes(bytes), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  return start + (-reinterpret_cast<std::uintptr_t>(start) % page_bytes);
}

std::string file_name(std::uint64_t id) { return "gpu-" + std::to_string(id) + "."; }

int open_origin(const Allocation::Origin& origin) {
  const std::string path = "/proc/" + std::to_string(origin.process) + "/fd/" + std::to_string(origin.file);
  std::array<char, 128> target{};
  const bool is_alive = ::readlink(path.c_str(), target.data(), target.size() - 1) > 0 &&
                        std::strstr(target.data(), file_name(origin.id).c_str()) != nullptr;
  return is_alive ? ::open(path.c_str(), O_RDWR | O_CLOEXEC) : -1;
}

std::byte* contents_at(const Allocation* allocation, const void* address, std::size_t bytes) {
  auto* first = static_cast<std::byte*>(const_cast<void*>(address));
  if (allocation == nullptr) return first;
  if (first + bytes > allocation->start + allocation->bytes) refuse("an access reaches past its allocation");
  return allocation->contents + (first - allocation->start);
}

}  // namespace

void Stream::run_until(std::uint64_t count) {
  for (; done < count; ++done, queued.pop_front()) queued.front()();
}

void Context::synchronize() {
  default_stream.run_all();
  for (Stream& stream : streams) stream.run_all();
}

void Context::end() {
  synchronize();
  for (auto each = allocations.begin(); each != allocations.end();) {
    if (Allocation& allocation = (each++)->second; allocation.context == this) release(allocation);
  }
  // They stay allocated, so that no later handle is taken for one of them.
  static auto& ended = *new Context;
  ended.streams.splice(ended.streams.end(), streams);
  ended.events.splice(ended.events.end(), events);
  ended.kernels.splice(ended.kernels.end(), kernels);
  id = 0;
}

Allocation* allocation_at(const void* address) {
  const auto* byte = static_cast<const std::byte*>(address);
  const auto after = allocations.upper_bound(byte);
  if (after == allocations.begin()) return nullptr;
  Allocation& allocation = std::prev(after)->second;
  return byte < allocation.start + allocation.bytes ? &allocation : nullptr;
}

Allocation* allocate(Kind kind, Context& context, std::uint64_t bytes, const Allocation::Origin& origin) {
  Allocation made{.kind = kind, .context = &context, .id = ++last_id, .bytes = bytes, .origin = origin};
  const int file =
      kind == Kind::imported ? open_origin(origin) : ::memfd_create(file_name(made.id).c_str(), MFD_CLOEXEC);
  if (file < 0 || ::ftruncate(file, static_cast<off_t>(bytes)) != 0) return nullptr;
  made.contents = static_cast<std::byte*>(::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  made.start = kind >= Kind::managed ? made.contents : take_addresses(bytes);
  made.is_synchronous = kind == Kind::managed;
  if (kind == Kind::device) {
    made.origin = {::getpid(), file, made.id, reinterpret_cast<std::uintptr_t>(made.start), bytes};
  } else {
    ::close(file);
  }
  if (kind == Kind::imported) ++counts.open_handles;
  return &(allocations[made.start] = made);
}

// Those who have imported it keep the old contents.
void release(Allocation& allocation) {
  ::munmap(allocation.contents, allocation.bytes);
  if (allocation.kind == Kind::device) ::close(allocation.origin.file);
  if (allocation.kind == Kind::imported) --counts.open_handles;
  if (allocation.kind < Kind::managed) free_addresses.emplace(reserved_bytes(allocation.bytes), allocation.start);
  allocations.erase(static_cast<const std::byte*>(allocation.start));
}

void copy(void* to, const void* from, std::size_t bytes) {
  const Allocation* target = allocation_at(to);
  const Allocation* source = allocation_at(from);
  std::memcpy(contents_at(target, to, bytes), contents_at(source, from, bytes), bytes);
  const bool is_within = target != nullptr && source != nullptr && target->is_on_device() && source->is_on_device();
  (is_within ? counts.within_devices : counts.to_or_from_host) += bytes;
}

void run_kernel(const Kernel& kernel, int device, unsigned blocks, unsigned threads,
                const std::vector<std::uint64_t>& arguments) {
  kernel.run(blocks, threads, arguments, [&](std::uint64_t address) {
    const Allocation* allocation = allocation_at(reinterpret_cast<const void*>(address));
    if (allocation == nullptr || (allocation->kind < Kind::managed && allocation->context->device != device))
      refuse(kernel.name + " touches memory that its device cannot reach");
    if (!allocation->is_on_device()) ++counts.to_or_from_host;
    return Kernel::Region{reinterpret_cast<std::uintptr_t>(allocation->start), allocation->bytes, allocation->contents};
  });
}

}  // namespace stand_in
