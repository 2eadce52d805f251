// Frames over InfiniBand or RoCE: reliable queue pairs to each process that we talk to, with one receive queue for each
// port. connection.hpp has the protocol. No other folder includes libibverbs' header.
#pragma once

#include "libmpi/transport/fabric.hpp"

namespace mpid::transport::verbs {

bool is_present(const wire::Welcome& welcome);
FabricType::Opening open_fabric(const FabricContext& context);

}  // namespace mpid::transport::verbs
