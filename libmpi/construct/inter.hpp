// Inter-communicators between two groups whose leaders have some way to talk.
#pragma once

#include <string>
#include <string_view>

#include "libmpi/comm/communicator.hpp"
#include "libmpi/support/function_ref.hpp"

namespace mpid::construct {

// The leader alone runs `work`. All members return its result, or fail with its error.
std::string leader_does(comm::Communicator& local, int leader, FunctionRef<std::string()> work);

// Sends bytes to the other leader, and returns those that it sent in the same turn. Only the leader calls it.
using Exchange = FunctionRef<std::string(const std::string& ours)>;

// Collective over `local` and over the other group. The result has the error handler of `local`.
Ref<comm::Communicator> bridge(comm::Communicator& local, int leader, Exchange exchange);

// Exchanges in messages: over a communicator that has both leaders, or with a process and a tag that both give.
std::string exchange_over(comm::Communicator& peer, int remote_leader, int tag, const std::string& ours);
std::string exchange_with(transport::ProcessIndex remote_leader, std::string_view tag, const std::string& ours);

}  // namespace mpid::construct
