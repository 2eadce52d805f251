// What this node does when a node, which may be itself, calls it. mesh.proto has the calls.
#pragma once

#include "mpid/daemon/node.hpp"

namespace mpid {

Work serve_call(const Node& node, const protocol::Call& call, const std::string& caller, const Respond& respond);

// The calls that make up a launch, in parts.cpp.
Work reserve_part(const Node& node, const protocol::Call& call, const std::string& caller, const Respond& respond);
Work start_part(const Node& node, const protocol::Call& call, const std::string& caller, const Respond& respond);
Work lead_job(const Node& node, const protocol::Call& call, const std::string& caller, const Respond& respond);

// The requests about one job, in job_requests.cpp.
Work show_job(const Node& node, const protocol::Call& call, const Respond& respond);
Work cancel_job(const Node& node, const protocol::Call& call, const std::string& caller, const Respond& respond);
Work signal_job(const Node& node, const protocol::Call& call, const Respond& respond);

// Those that stay open until a job starts or ends, in job_watches.cpp.
Work locate_job(const Node& node, const protocol::Call& call, const Respond& respond);
Work watch_job(const Node& node, const protocol::Call& call, const Respond& respond);
Work watch_lead(const Node& node, std::shared_ptr<Job> lead, const Respond& respond);

}  // namespace mpid
