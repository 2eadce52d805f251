// What we ask of a provider, and which of its devices a rank takes.
#pragma once

#include <string>

#include "libmpi/transport/ofi/library.hpp"
#include "mpid/base/rank_wire.hpp"

namespace mpid::transport::ofi {

bool uses_ip(const fi_info& info);

// A reliable datagram endpoint of that provider, with remote memory if it has any.
Result<Owned<fi_info>> choose_endpoint(const std::string& provider, const wire::Welcome& welcome);

}  // namespace mpid::transport::ofi
