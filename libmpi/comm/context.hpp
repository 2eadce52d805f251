// Hashes by which several processes derive the same context from values that they all know.
#pragma once

#include <string_view>

#include "libmpi/comm/communicator.hpp"

namespace mpid::comm {

p2p::Context mix_process(p2p::Context context, transport::ProcessIndex process);
p2p::Context mix_group(p2p::Context context, const Group& group);
p2p::Context mix_text(p2p::Context context, std::string_view text);

// A context that no other call, in any process, returns.
p2p::Context fresh_context();

}  // namespace mpid::comm
