#pragma once

#include <functional>
#include <vector>

#include "mpid/daemon/node.hpp"

namespace mpid {

// Makes a call that has one answer of every node of a tree, and gives the answers that came, in no order. A head that
// cannot be reached does not hide the nodes behind it.
[[nodiscard]] Work ask_all(const Node& node, const protocol::Tree& tree, protocol::Call call,
                           std::function<void(std::vector<protocol::Answer>)> done);

}  // namespace mpid
