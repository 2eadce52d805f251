// What this node knows of the job that a call is about.
#pragma once

#include "mpid/daemon/node.hpp"

namespace mpid {

Result<protocol::JobInfo> known_job(const Node& node, const protocol::Call& call, const std::string& id);
Result<protocol::JobInfo> own_job(const Node& node, const protocol::Call& call,
                                  const std::string& id);  // or root's call

// Whether this node took the job, and has had its lead's node start it. That one knows more.
bool is_led_apart(const Node& node, const protocol::Call& call, const protocol::JobInfo& job);

// Has the lead's node answer. If that is down or has forgotten the job, `otherwise` does.
Work pass_to_lead(const Node& node, protocol::Call call, const protocol::JobInfo& job, const Respond& respond,
                  std::function<Work()> otherwise);

}  // namespace mpid
