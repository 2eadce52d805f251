// `mpictl doctor` on the node where it is typed: it has every node examined, and compares them with this one.
#pragma once

#include <functional>

#include "mpid/daemon/node.hpp"

namespace mpid {

[[nodiscard]] Work check_cluster(const Node& node, const protocol::Account& account,
                                 std::function<void(const protocol::Checkup&)> done);

}  // namespace mpid
