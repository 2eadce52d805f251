// This process's one endpoint, with its completion queues, its table of addresses and its registrations.
//
// It is never closed once it works: the kernel frees it all when the process ends, however it does.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <cstdint>
#include <span>
#include <string>

#include "libmpi/transport/ofi/library.hpp"
#include "libmpi/transport/remote_memory.hpp"

namespace mpid::transport::ofi {

// Memory that the provider knows for as long as this lives. It may be empty. We cache none of the program's memory.
struct Registration final : Region::Pin {
  Owned<fid_mr> region;

  explicit operator bool() const { return region != nullptr; }
  void* descriptor() const { return region ? ::fi_mr_desc(region.get()) : nullptr; }
};

struct CompletionQueue {
  Owned<fid_cq> queue;
  int descriptor = -1;  // to sleep on, if the provider has one
};

class Endpoint {
 public:
  static constexpr std::size_t max_address_bytes = 512;
  static constexpr std::size_t max_operations = 2048;  // under way at once, so that their completions always find room

  explicit Endpoint(Owned<fi_info> chosen) : info(std::move(chosen)) {}
  Endpoint(const Endpoint&) = delete;

  Result<void> open();

  std::string name() const;             // for messages
  std::uint32_t protocol_hash() const;  // two endpoints understand each other only if theirs are equal
  Result<fi_addr_t> insert(std::string peers_address) const;

  bool has_descriptors() const { return sends.descriptor >= 0 && receives.descriptor >= 0; }
  bool has_remote_memory() const;
  bool needs_local_registration() const { return (info->domain_attr->mr_mode & FI_MR_LOCAL) != 0; }
  Result<Registration> register_memory(std::span<const std::byte> memory, std::uint64_t access) const;

  // A provider counts either from the start of the region, or as its owner does. RemoteAddress has no room for 0.
  RemoteAddress address_for_peers(const Registration& registration, const std::byte* start) const;
  static std::uint64_t address_for_provider(RemoteAddress remote) { return remote.address & ~offset_mark; }

  const Owned<fi_info> info;
  // Each is released before those above it.
  Owned<fid_fabric> fabric;
  Owned<fid_domain> domain;
  Owned<fid_av> addresses;
  // Two queues, so that a write can find which sends have ended without taking in frames.
  CompletionQueue sends;
  CompletionQueue receives;
  Owned<fid_ep> handle;

  std::string own_address;

 private:
  static constexpr std::uint64_t offset_mark = std::uint64_t{1} << 63;

  Result<void> open_domain();
  Result<void> open_completions(CompletionQueue& completions);
  Result<void> open_handle();
  Result<void> read_own_address();
  std::uint64_t random_key() const;
};

}  // namespace mpid::transport::ofi
