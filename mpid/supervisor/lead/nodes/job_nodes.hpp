#pragma once

#include <cstdint>
#include <string>

#include "mpid/protocol/link.pb.h"

namespace mpid {

// The nodes of a job, as the parts of the lead address them. They are numbered as in Assignment::nodes, with the lead's
// own node last if it has no ranks.
class JobNodes {
 public:
  virtual ~JobNodes() = default;

  virtual std::uint32_t size() const = 0;
  virtual std::uint32_t own() const = 0;
  virtual const std::string& name(std::uint32_t node) const = 0;

  // No answer comes during the call. A message for a node that is not connected is dropped.
  virtual void send(std::uint32_t node, protocol::ToNode message) = 0;

  void broadcast(const protocol::ToNode& message) {
    for (std::uint32_t node = 0; node < size(); ++node) send(node, message);
  }
};

}  // namespace mpid
