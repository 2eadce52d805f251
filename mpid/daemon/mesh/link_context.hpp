// What the links of the mesh share, and what they report to it.
#pragma once

#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "mpid/daemon/mesh/calls.hpp"
#include "mpid/daemon/mesh/membership.hpp"

namespace mpid {

struct LinkContext {
  Loop& loop;
  const Membership& membership;
  Serve serve;
  std::function<void(const protocol::NodeState&)> hear;
  std::vector<std::string> keys;
  std::chrono::milliseconds node_timeout{};

  static constexpr std::chrono::milliseconds longest_tick{2000};

  // Silence is counted in ticks, so a daemon that was stalled itself blames nobody.
  std::chrono::milliseconds tick() const { return std::min(node_timeout / 6, longest_tick); }

  protocol::Hello hello(const std::string& to) const;
  void hear_hello(const protocol::Hello& hello) const;
};

// The cause, if this daemon cannot work with the one that sent `hello`.
Result<void> check_version(const protocol::Hello& hello);

}  // namespace mpid
