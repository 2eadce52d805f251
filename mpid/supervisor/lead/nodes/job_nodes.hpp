#pragma once

#include <cstdint>
#include <string>

#include "mpid/protocol/link.pb.h"

namespace mpid {

// The nodes of a job, as the parts of the lead address them. They are numbered as in Assignment::nodes, with the lead's
// own node next if it has no ranks, and then those that have joined for a spawn.
class JobNodes {
 public:
  virtual ~JobNodes() = default;

  virtual std::uint32_t size() const = 0;
  virtual std::uint32_t own() const = 0;
  virtual const std::string& name(std::uint32_t node) const = 0;

  virtual bool takes_part(std::uint32_t /*node*/) const { return true; }  // false while it joins, or if it failed to

  // To the nodes `first` to `last`, with one copy on each link. No answer comes during the call. A node that is not
  // connected misses it.
  virtual void send_to_run(std::uint32_t first, std::uint32_t last, protocol::ToNode message) = 0;

  void send(std::uint32_t node, protocol::ToNode message) { send_to_run(node, node, std::move(message)); }
  void broadcast(const protocol::ToNode& message) { send_to_run(0, size() - 1, message); }

  template <class Ascending>
  void multicast(const Ascending& nodes, const protocol::ToNode& message) {
    for (auto node = nodes.begin(); node != nodes.end();) {
      const std::uint32_t first = *node;
      std::uint32_t last = first;
      while (++node != nodes.end() && *node == last + 1) ++last;
      send_to_run(first, last, message);
    }
  }
};

}  // namespace mpid
