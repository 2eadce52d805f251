// What the daemon does for mpictl. Whatever concerns another node, or may, becomes a call in the mesh.
#pragma once

#include "mpid/daemon/clients/client.hpp"
#include "mpid/daemon/launches/launch.hpp"
#include "mpid/daemon/node.hpp"

namespace mpid {

void serve_client(const Node& node, Launches& launches, Client& client, const protocol::Request& request);

// In submit.cpp.
void submit_job(const Node& node, Launches& launches, Client& client, const protocol::Submit& submit);

// In attach.cpp. `origin` is the node that took the job.
void attach_to_job(const Node& node, Client& client, const std::string& origin, const protocol::Call& call);

}  // namespace mpid
