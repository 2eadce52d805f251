#pragma once

#include <functional>
#include <memory>

#include "mpid/base/fd.hpp"
#include "mpid/protocol/link.pb.h"

namespace mpid {

using SendToLead = std::function<void(protocol::ToLead)>;

// The node that shares the lead's process, as the lead uses it. node/ implements it and main.cpp joins the two, so
// neither lead/ nor node/ includes the other.
class OwnNode {
 public:
  virtual ~OwnNode() = default;

  virtual void receive(protocol::ToNode message) = 0;
  virtual void pause_output(bool paused) = 0;
  virtual void hand_input(Fd input) = 0;  // the submitter's standard input, for the one rank that reads it
};

using MakeOwnNode = std::function<std::unique_ptr<OwnNode>(SendToLead)>;

}  // namespace mpid
