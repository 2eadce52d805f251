#include "libmpi/transport/preferences.hpp"

#include <algorithm>

namespace mpid::transport {
namespace {

const FabricType* find_fabric(TransportKind kind) {
  const std::span<const FabricType> types = fabric_types();
  const auto found = std::ranges::find(types, kind, &FabricType::kind);
  return found != types.end() ? &*found : nullptr;
}

}  // namespace

bool is_allowed(const wire::Welcome& welcome, TransportKind kind) {
  return std::ranges::count(welcome.transports, kind) > 0;
}

bool prefers_shm(const wire::Welcome& welcome) {
  if (!is_allowed(welcome, TransportKind::shm)) return false;
  const auto is_usable = [&](TransportKind kind) {
    const FabricType* fabric = find_fabric(kind);
    return fabric == nullptr || fabric->is_present(welcome);
  };
  return *std::ranges::find_if(welcome.transports, is_usable) == TransportKind::shm;
}

std::vector<FabricType> preferred_fabrics(const wire::Welcome& welcome) {
  std::vector<FabricType> fabrics;
  for (const TransportKind kind : welcome.transports) {
    if (kind == TransportKind::tcp) break;
    if (const FabricType* fabric = find_fabric(kind)) fabrics.push_back(*fabric);
  }
  return fabrics;
}

bool has_later_fabric(const wire::Welcome& welcome, TransportKind kind) {
  const std::vector<FabricType> fabrics = preferred_fabrics(welcome);
  return std::any_of(std::ranges::find(fabrics, kind, &FabricType::kind), fabrics.end(),
                     [&](const FabricType& each) { return each.kind != kind && each.is_present(welcome); });
}

}  // namespace mpid::transport
