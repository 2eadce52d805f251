#include "libmpi/transport/ofi/endpoint.hpp"

#include <rdma/fi_cm.h>

#include "libmpi/support/random.hpp"
#include "mpid/base/hash.hpp"

namespace mpid::transport::ofi {
namespace {

constexpr int basic_registration = 1;  // FI_MR_BASIC, which implies FI_MR_VIRT_ADDR. New headers warn of its name
constexpr int tries_for_free_key = 8;

// Runs a call of libfabric that makes an object.
template <class T>
Result<void> create(Owned<T>& object, const char* function, const auto& call) {
  T* made = nullptr;
  const Result<void> done = outcome(function, call(&made));
  if (done) object.reset(made);
  return done;
}

}  // namespace

Result<void> Endpoint::open() {
  Result<void> done = open_domain();
  if (done) done = open_completions(sends);
  if (done) done = open_completions(receives);
  if (done) done = open_handle();
  return done ? read_own_address() : done;
}

Result<void> Endpoint::open_domain() {
  Result<void> done =
      create(fabric, "fi_fabric", [&](auto made) { return library().fi_fabric(info->fabric_attr, made, nullptr); });
  if (!done) return done;
  done = create(domain, "fi_domain", [&](auto made) { return ::fi_domain(fabric.get(), info.get(), made, nullptr); });
  if (!done) return done;
  fi_av_attr wanted{.type = info->domain_attr->av_type};
  return create(addresses, "fi_av_open", [&](auto made) { return ::fi_av_open(domain.get(), &wanted, made, nullptr); });
}

Result<void> Endpoint::open_completions(CompletionQueue& completions) {
  const auto open_with = [&](fi_wait_obj waiting) {
    fi_cq_attr wanted{.format = FI_CQ_FORMAT_TAGGED, .wait_obj = waiting};
    wanted.size = max_operations;
    return create(completions.queue, "fi_cq_open",
                  [&](auto made) { return ::fi_cq_open(domain.get(), &wanted, made, nullptr); });
  };
  if (open_with(FI_WAIT_FD) && ::fi_control(&completions.queue->fid, FI_GETWAIT, &completions.descriptor) == 0)
    return {};
  completions.descriptor = -1;
  return open_with(FI_WAIT_NONE);
}

Result<void> Endpoint::open_handle() {
  Result<void> done =
      create(handle, "fi_endpoint", [&](auto made) { return ::fi_endpoint(domain.get(), info.get(), made, nullptr); });
  if (done) done = outcome("fi_ep_bind", ::fi_ep_bind(handle.get(), &addresses->fid, 0));
  if (done) done = outcome("fi_ep_bind", ::fi_ep_bind(handle.get(), &sends.queue->fid, FI_TRANSMIT));
  if (done) done = outcome("fi_ep_bind", ::fi_ep_bind(handle.get(), &receives.queue->fid, FI_RECV));
  return done ? outcome("fi_enable", ::fi_enable(handle.get())) : done;
}

Result<void> Endpoint::read_own_address() {
  std::size_t bytes = max_address_bytes;
  own_address.resize(bytes);
  const Result<void> done = outcome("fi_getname", ::fi_getname(&handle->fid, own_address.data(), &bytes));
  if (done) own_address.resize(bytes);
  return done;
}

std::string Endpoint::name() const {
  return fmt::format("{} on {}", info->fabric_attr->prov_name, info->domain_attr->name);
}

std::uint32_t Endpoint::protocol_hash() const {
  return static_cast<std::uint32_t>(stable_hash(fmt::format(
      "{} {} {} {}", info->fabric_attr->prov_name, info->addr_format, info->ep_attr->protocol, has_remote_memory())));
}

Result<fi_addr_t> Endpoint::insert(std::string peers_address) const {
  peers_address.resize(max_address_bytes);  // the provider reads as much as it expects
  fi_addr_t inserted = FI_ADDR_NOTAVAIL;
  const int count = ::fi_av_insert(addresses.get(), peers_address.data(), 1, &inserted, 0, nullptr);
  if (const Result<void> done = outcome("fi_av_insert", count == 0 ? -FI_EADDRNOTAVAIL : count); !done) {
    return done.error();
  }
  return inserted;
}

bool Endpoint::has_remote_memory() const {
  return (info->caps & FI_RMA) != 0 && info->domain_attr->mr_key_size <= sizeof(RemoteAddress::key);
}

// Whoever knows a key can reach the memory. A provider that makes its own ignores it.
std::uint64_t Endpoint::random_key() const {
  std::uint64_t key = 0;
  fill_randomly(key);
  const std::size_t bytes = info->domain_attr->mr_key_size;
  return bytes == 0 || bytes >= sizeof key ? key >> 1 : key >> (8 * (sizeof key - bytes));
}

Result<Registration> Endpoint::register_memory(std::span<const std::byte> memory, std::uint64_t access) const {
  Registration made;
  Result<void> done = create(made.region, "fi_mr_reg", [&](auto region) {
    int status = -FI_ENOKEY;
    for (int tries = 0; tries < tries_for_free_key && status == -FI_ENOKEY; ++tries) {
      status = ::fi_mr_reg(domain.get(), memory.data(), memory.size(), access, 0, random_key(), 0, region, nullptr);
    }
    return status;
  });
  if (done && (info->domain_attr->mr_mode & FI_MR_ENDPOINT) != 0) {
    done = outcome("fi_mr_bind", ::fi_mr_bind(made.region.get(), &handle->fid, 0));
    if (done) done = outcome("fi_mr_enable", ::fi_mr_enable(made.region.get()));
  }
  if (!done) return done.error();
  return made;
}

RemoteAddress Endpoint::address_for_peers(const Registration& registration, const std::byte* start) const {
  const std::uint64_t key = ::fi_mr_key(registration.region.get());
  if (key == FI_KEY_NOTAVAIL) return {};
  const bool is_virtual = (info->domain_attr->mr_mode & (FI_MR_VIRT_ADDR | basic_registration)) != 0;
  return {is_virtual ? reinterpret_cast<std::uintptr_t>(start) : offset_mark, key};
}

}  // namespace mpid::transport::ofi
