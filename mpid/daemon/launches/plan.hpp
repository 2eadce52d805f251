// From what a user asks for to the record of a job and the assignment of its lead.
#pragma once

#include <vector>

#include "mpid/daemon/node.hpp"

namespace mpid {

inline constexpr std::size_t max_command_bytes = 1024;  // that are kept for display
inline constexpr std::size_t max_name_bytes = 256;

struct Plan {
  protocol::Record record;
  protocol::Assignment assignment;
};

// The nodes that a request names, each once and by its own name. Empty if it names none.
Result<std::vector<HostEntry>> named_nodes(const Node& node,
                                           const google::protobuf::RepeatedPtrField<protocol::Host>& hosts);

Result<Plan> plan_job(const Node& node, const protocol::Submit& submit, const std::vector<HostEntry>& named,
                      const protocol::Account& account);

}  // namespace mpid
