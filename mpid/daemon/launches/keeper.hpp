// Finding the node that answers for a job. That is the one which took it. If that node is down, or has forgotten the
// job, all others are asked: one of them may lead it, or at least have some of its ranks.
#pragma once

#include "mpid/daemon/node.hpp"

namespace mpid {

// Like Mesh::call(). A node that is less to the job than `least` is not called.
[[nodiscard]] Work call_keeper(const Node& node, const std::string& job, protocol::Answer::Keeper least,
                               protocol::Call call, OnAnswer on_answer);

}  // namespace mpid
