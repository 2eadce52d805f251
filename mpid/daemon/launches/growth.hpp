// What the daemon of a running job's lead does when that spawns ranks: it says which nodes have room, and has members
// started on those that the lead chooses. They stay the job's, with the slots of that first spawn, until it ends.
#pragma once

#include <list>

#include "mpid/daemon/node.hpp"
#include "mpid/daemon/tree/member_starts.hpp"

namespace mpid {

class Growth {
 public:
  Growth(const Node& node, Job& lead);
  ~Growth() { lead_.on_growth = nullptr; }

 private:
  void serve(const protocol::FromSupervisor& request);
  void start_members(const protocol::Tree& wanted);
  void give_up(const std::string& name, const Error& why);
  void report_absent(const std::string& name, const Error& why);

  const Node& node_;
  Job& lead_;
  std::list<MemberStarts> starts_;
};

}  // namespace mpid
