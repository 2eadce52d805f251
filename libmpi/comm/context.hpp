// Contexts made from things that several processes know alike.
#pragma once

#include <string_view>

#include "libmpi/comm/communicator.hpp"

namespace mpid {

Context mix_process(Context context, ProcessIndex process);
Context mix_group(Context context, const Group& group);
Context mix_text(Context context, std::string_view text);

// One that no other call, in any process, returns.
Context fresh_context();

}  // namespace mpid
