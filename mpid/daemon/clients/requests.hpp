// What the daemon does for mpictl. Whatever concerns another node, or may, becomes a call in the mesh.
#pragma once

#include "mpid/daemon/clients/client.hpp"
#include "mpid/daemon/node.hpp"

namespace mpid {

void serve_client(const Node& node, Client& client, const protocol::Request& request);

// Each in a file of its own.
void submit_job(const Node& node, Client& client, const protocol::Submit& submit);
void map_job(const Node& node, Client& client, const protocol::Submit& submit);
void attach_to_job(const Node& node, Client& client, const protocol::Call& call);
void list_jobs(const Node& node, Client& client, const protocol::Call& call);
void drain_nodes(const Node& node, Client& client, protocol::Call call);

}  // namespace mpid
