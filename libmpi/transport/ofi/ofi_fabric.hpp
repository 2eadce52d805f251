// Frames over libfabric: one reliable datagram endpoint for all ranks of our world. connection.hpp has the protocol.
// No other folder includes libfabric's headers.
#pragma once

#include "libmpi/transport/fabric.hpp"

namespace mpid::transport::ofi {

bool is_present(const wire::Welcome& welcome);
FabricType::Opening open_fabric(const FabricContext& context);

}  // namespace mpid::transport::ofi
