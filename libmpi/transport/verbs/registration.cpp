#include "libmpi/transport/verbs/registration.hpp"

#include <array>

namespace mpid::transport::verbs {
namespace {

constexpr unsigned any_transfer = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ;

unsigned access_for(Use use) {
  switch (use) {
    case Use::own_device_reads:
      return 0;
    case Use::own_device_writes:
      return IBV_ACCESS_LOCAL_WRITE;
    case Use::peers_read:
      return IBV_ACCESS_REMOTE_READ;
    default:
      return any_transfer | IBV_ACCESS_REMOTE_WRITE;
  }
}

}  // namespace

// The kernel counts the memory as locked once for each device.
struct Registration::Regions final : Region::Pin {
  Regions(std::uint64_t& budget_bytes, std::uint64_t bytes) : budget_bytes(budget_bytes), bytes(bytes) {
    budget_bytes -= bytes;
  }
  Regions(const Regions&) = delete;
  ~Regions() override { budget_bytes += bytes; }

  std::uint64_t& budget_bytes;
  std::uint64_t bytes;
  std::array<Owned<ibv_mr>, max_rails> by_rail;
};

const Registration::Regions& Registration::regions() const { return static_cast<const Regions&>(*pin_); }

std::uint32_t Registration::local_key(Rail rail) const { return regions().by_rail[rail]->lkey; }

RemoteAddress Registration::remote(const std::byte* within) const {
  static_assert(max_rails == 4);
  if (!pin_) return {};
  const auto key = [this](Rail rail) { return regions().by_rail[rail] ? regions().by_rail[rail]->rkey : 0; };
  return {reinterpret_cast<std::uintptr_t>(within), key(0) | std::uint64_t{key(1)} << 32, {key(2), key(3)}};
}

std::uint32_t remote_key(const RemoteAddress& remote, Rail rail) {
  return rail < 2 ? static_cast<std::uint32_t>(remote.key >> (32 * rail)) : remote.more_keys[rail - 2];
}

// A window is not cached, so that nobody can write to its memory once it is freed.
Registration Registrar::register_memory(std::span<const std::byte> memory, Use use) {
  if (memory.empty() || memory.size() * devices_.size() > most_bytes_) return {};
  RegistrationCache::Pin cached;
  if (use != Use::window) cached = cache_.find_or_add(memory, [&] { return pin(memory, use, any_transfer); });
  return Registration{cached ? std::move(cached) : pin(memory, use, access_for(use))};
}

// Programs watch a window for what arrives in it, so there the order of writes counts.
RegistrationCache::Pin Registrar::pin(std::span<const std::byte> memory, Use use, unsigned access) {
  const std::uint64_t bytes = memory.size() * devices_.size();
  while (bytes > budget_bytes_) {
    if (!cache_.drop_oldest()) return nullptr;
  }
  auto regions = std::make_shared<Registration::Regions>(budget_bytes_, bytes);
  for (const std::unique_ptr<Device>& device : devices_) {
    if (memory.size() > device->limits.max_mr_size) return nullptr;
    const unsigned atomics = use == Use::window && device->has_atomics() ? IBV_ACCESS_REMOTE_ATOMIC : 0;
    Owned<ibv_mr>& region = regions->by_rail[device->rail];
    region = register_region(device->domain.get(), memory, access | atomics,
                             use == Use::window ? Ordering::strict : Ordering::relaxed);
    if (!region) return nullptr;
  }
  return regions;
}

}  // namespace mpid::transport::verbs
