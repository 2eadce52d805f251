#include "libmpi/transport/ofi/provider.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <new>
#include <vector>

#include "mpid/base/file.hpp"
#include "mpid/base/text.hpp"

namespace mpid::transport::ofi {
namespace {

using Candidates = std::vector<const fi_info*>;

// From this version on, efa uses the device's RDMA wherever there is one.
constexpr std::uint32_t newest_interface = FI_VERSION(1, 18);

// All that are set in `mode` and `mr_mode` are duties that we accept, if the provider wants them.
Owned<fi_info> hints_for(const std::string& provider, std::uint64_t capabilities) {
  Owned<fi_info> hints{library().fi_dupinfo(nullptr)};
  if (!hints) throw std::bad_alloc{};
  hints->caps = capabilities;
  hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV | FI_RX_CQ_DATA;
  hints->ep_attr->type = FI_EP_RDM;
  hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
  hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  hints->fabric_attr->prov_name = ::strdup(provider.c_str());
  return hints;
}

// Null if there is none. `address` may be null.
Owned<fi_info> list_endpoints(const fi_info& hints, const char* address) {
  fi_info* list = nullptr;
  const std::uint32_t version = std::min(library().fi_version(), newest_interface);
  const int status = library().fi_getinfo(version, address, nullptr, address != nullptr ? FI_SOURCE : 0, &hints, &list);
  return Owned<fi_info>{status == 0 ? list : nullptr};
}

// A provider that uses IP must take the network that TCP takes, if it can.
Owned<fi_info> list_endpoints_at(const fi_info& hints, const std::string& address) {
  Owned<fi_info> all = list_endpoints(hints, nullptr);
  if (all && !uses_ip(*all)) return all;
  Owned<fi_info> bound = list_endpoints(hints, address.c_str());
  return bound ? std::move(bound) : std::move(all);
}

// Keeps those that pass the test, unless none does.
void prefer(Candidates& candidates, const auto& test) {
  if (std::ranges::any_of(candidates, test)) std::erase_if(candidates, std::not_fn(test));
}

// Slurm gives a step its own services on some of Slingshot's devices. The provider finds its key in the same variables.
bool is_granted(const fi_info* info) {
  const char* devices = std::getenv("SLINGSHOT_DEVICES");
  return devices != nullptr && std::ranges::count(split(devices, ","), info->domain_attr->name) > 0;
}

bool is_on_our_numa_node(const fi_info* info) {
  const fi_bus_attr* bus = info->nic != nullptr ? info->nic->bus_attr : nullptr;
  unsigned own_node = 0;
  if (bus == nullptr || bus->bus_type != FI_BUS_PCI || ::getcpu(nullptr, &own_node) < 0) return false;
  const fi_pci_attr& pci = bus->attr.pci;
  const Result<std::string> node = read_file(fmt::format("/sys/bus/pci/devices/{:04x}:{:02x}:{:02x}.{:x}/numa_node",
                                                         pci.domain_id, pci.bus_id, pci.device_id, pci.function_id),
                                             64);
  return node && trimmed(*node) == std::to_string(own_node);
}

// The provider lists its best way to each device first.
Candidates first_of_each_device(const Candidates& candidates) {
  Candidates firsts;
  for (const fi_info* info : candidates) {
    const auto is_same = [&](const fi_info* other) {
      return std::string_view{other->domain_attr->name} == info->domain_attr->name;
    };
    if (std::ranges::none_of(firsts, is_same)) firsts.push_back(info);
  }
  return firsts;
}

std::size_t local_rank(const wire::Welcome& welcome) {
  const std::vector<std::uint32_t>& nodes = welcome.node_of_rank;
  return static_cast<std::size_t>(std::count(nodes.begin(), nodes.begin() + welcome.rank, nodes[welcome.rank]));
}

const fi_info* choose_among(const fi_info* list, const std::string& provider, const wire::Welcome& welcome) {
  Candidates candidates;
  for (const fi_info* info = list; info != nullptr; info = info->next) candidates.push_back(info);
  // "tcp" also finds "tcp;ofi_rxm", which has one more layer.
  prefer(candidates, [&](const fi_info* info) { return provider == info->fabric_attr->prov_name; });
  const fi_fabric_attr& best = *candidates.front()->fabric_attr;
  prefer(candidates, [&](const fi_info* info) {
    return std::string_view{best.prov_name} == info->fabric_attr->prov_name &&
           std::string_view{best.name} == info->fabric_attr->name;
  });
  candidates = first_of_each_device(candidates);
  prefer(candidates, is_granted);
  prefer(candidates, is_on_our_numa_node);
  return candidates[local_rank(welcome) % candidates.size()];
}

}  // namespace

bool uses_ip(const fi_info& info) {
  constexpr std::array<std::uint32_t, 4> formats{FI_SOCKADDR, FI_SOCKADDR_IN, FI_SOCKADDR_IN6, FI_SOCKADDR_IB};
  return std::ranges::count(formats, info.addr_format) > 0;
}

Result<Owned<fi_info>> choose_endpoint(const std::string& provider, const wire::Welcome& welcome) {
  // The others emulate atomics in the target's process. One message of ours does that sooner than several of theirs.
  const std::uint64_t atomics = provider == "cxi" ? FI_ATOMIC : 0;
  for (const std::uint64_t capabilities : std::array<std::uint64_t, 2>{FI_MSG | FI_RMA | atomics, FI_MSG}) {
    const Owned<fi_info> list = list_endpoints_at(*hints_for(provider, capabilities), welcome.address);
    if (!list) continue;
    Owned<fi_info> chosen{library().fi_dupinfo(choose_among(list.get(), provider, welcome))};
    if (!chosen) throw std::bad_alloc{};
    return chosen;
  }
  const std::uint32_t version = library().fi_version();
  return make_error("libfabric {}.{} finds no usable device of the provider {}", FI_MAJOR(version), FI_MINOR(version),
                    provider);
}

}  // namespace mpid::transport::ofi
