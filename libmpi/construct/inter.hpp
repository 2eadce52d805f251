// Creates an inter-communicator between two groups whose leaders can exchange bytes.
#pragma once

#include <string>
#include <string_view>

#include "libmpi/comm/communicator.hpp"
#include "libmpi/support/function_ref.hpp"

namespace mpid::construct {

// The leader alone runs `work`. All members return its result, or fail with its error.
std::string run_on_leader(comm::Communicator& local, int leader, FunctionRef<std::string()> work);

// Sends bytes to the other leader, and returns the bytes of its matching call. Only the leader calls it.
using Exchange = FunctionRef<std::string(const std::string& ours)>;

// Collective over `local` and over the other group. The result has the error handler of `local`.
Ref<comm::Communicator> connect_groups(comm::Communicator& local, int leader, Exchange exchange);

// Two Exchanges that use messages: over a communicator that has both leaders, or with a known process and tag.
std::string exchange_over(comm::Communicator& peer, int remote_leader, int tag, const std::string& ours);
std::string exchange_with(transport::ProcessIndex remote_leader, std::string_view tag, const std::string& ours);

}  // namespace mpid::construct
