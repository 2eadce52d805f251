// From what a user asks for to the record of a job that is not placed yet, and the assignment of its lead.
#pragma once

#include <vector>

#include "mpid/daemon/node.hpp"
#include "mpid/placement/layout.hpp"

namespace mpid {

inline constexpr std::size_t max_command_bytes = 1024;  // that are kept for display
inline constexpr std::size_t max_name_bytes = 256;
inline constexpr int max_dependencies = 1000;

// The nodes that a request names, each once and by its own name. Empty if it names none.
Result<std::vector<HostEntry>> named_nodes(const Node& node, const Hosts& hosts);

// Checks a request, and gives its hosts their own names.
Result<protocol::Submit> checked_request(const Node& node, protocol::Submit submit);

Result<protocol::Record> plan_job(const Node& node, const protocol::Submit& submit, const protocol::Account& account);

Result<void> make_job_key(const Node& node, protocol::Record& record);  // for its links, where there is a mesh

protocol::Assignment assignment_of_lead(const Node& node, const protocol::Record& record);  // once it is placed

}  // namespace mpid
