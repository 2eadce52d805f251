#pragma once

#include <list>

#include "mpid/daemon/node.hpp"

namespace mpid {

// Watches the jobs of --after. They are all watched at once, since their nodes forget those that ended long ago.
class Dependencies {
 public:
  struct Handlers {
    std::function<void(const std::string& what)> on_waiting;  // not before each has been found
    Callback on_met;                                          // one has been taken off the list
    std::function<void(const Error&)> on_failed;
  };

  // The handlers may destroy this. A patient job also waits while no node can answer for one of them.
  Dependencies(const Node& node, protocol::Submit& submit, bool is_patient, Handlers handlers);

 private:
  struct Watched {
    protocol::Dependency dependency;
    bool is_found = false;
    Work step;
  };
  using Position = std::list<Watched>::iterator;

  void watch(Position watched);
  void hear(Position watched, const Result<protocol::Answer>& answer);
  void report_wait();

  const Node& node_;
  protocol::Submit& submit_;
  bool is_patient_;
  Handlers handlers_;
  std::list<Watched> watched_;
};

}  // namespace mpid
