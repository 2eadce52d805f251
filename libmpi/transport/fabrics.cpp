// The one place that names each fabric.
#include "libmpi/transport/fabric.hpp"
#include "libmpi/transport/ofi/ofi_fabric.hpp"
#include "libmpi/transport/verbs/verbs_fabric.hpp"

namespace mpid::transport {

std::span<const FabricType> fabric_types() {
  static constexpr FabricType types[] = {
      {TransportKind::verbs, verbs::is_present, verbs::open_fabric},
      {TransportKind::ofi, ofi::is_present, ofi::open_fabric},
  };
  return types;
}

}  // namespace mpid::transport
