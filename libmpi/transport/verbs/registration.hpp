#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "libmpi/transport/registration_cache.hpp"
#include "libmpi/transport/verbs/device.hpp"

namespace mpid::transport::verbs {

enum class Use : std::uint8_t { own_device_reads, own_device_writes, peers_read, window };

// The program's memory, pinned and known to all our devices for as long as this lives. It may be empty.
class Registration {
 public:
  Registration() = default;

  explicit operator bool() const { return pin_ != nullptr; }
  std::uint32_t local_key(Rail rail) const;
  RemoteAddress remote(const std::byte* within) const;  // none if it is empty

 private:
  friend class Registrar;
  struct Regions;

  explicit Registration(RegistrationCache::Pin pin) : pin_(std::move(pin)) {}
  const Regions& regions() const;

  RegistrationCache::Pin pin_;
};

// Of the keys that Registration::remote() has put together.
std::uint32_t remote_key(const RemoteAddress& remote, Rail rail);

// It outlives its registrations.
class Registrar {
 public:
  Registrar(const Devices& devices, std::uint64_t budget_bytes)
      : devices_(devices), most_bytes_(budget_bytes), budget_bytes_(budget_bytes) {}
  Registrar(const Registrar&) = delete;

  // Empty if it cannot be done. The caller then copies through buffers of ours.
  Registration register_memory(std::span<const std::byte> memory, Use use);
  void tidy() { cache_.tidy(); }

 private:
  RegistrationCache::Pin pin(std::span<const std::byte> memory, Use use, unsigned access);

  const Devices& devices_;
  const std::uint64_t most_bytes_;
  std::uint64_t budget_bytes_;  // what is left of them
  RegistrationCache cache_;
};

}  // namespace mpid::transport::verbs
