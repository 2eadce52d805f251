#pragma once

#include "mpid/base/fd.hpp"
#include "mpid/supervisor/common/messages.hpp"

namespace mpid {

// A supervisor's role in its job: lead, member or relay. The role stops the loop when its part is done.
class Role {
 public:
  virtual ~Role() = default;

  virtual void cancel(const Cause& cause) = 0;
  virtual void receive_order(const protocol::ToSupervisor& /*order*/, Fd /*client*/) {}  // any order but Cancel
};

}  // namespace mpid
