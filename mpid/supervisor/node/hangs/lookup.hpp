#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "mpid/containment/child.hpp"
#include "mpid/event/loop.hpp"
#include "mpid/protocol/stacks.pb.h"

namespace mpid {

// One run of mpid-stacks (stacks.proto). Destroying this ends it.
class LookupProcess {
 public:
  using Done = std::function<void(const Result<protocol::Found>&)>;

  LookupProcess(Loop& loop, const protocol::Lookup& lookup, std::chrono::milliseconds limit, Done done);
  LookupProcess(const LookupProcess&) = delete;
  ~LookupProcess();

 private:
  Result<void> start(const protocol::Lookup& lookup);
  Result<protocol::Found> read_answer() const;
  void finish(const Result<protocol::Found>& found);

  Loop& loop_;
  Done done_;
  Fd answer_;
  Child child_;
  std::optional<Watch> exit_watch_;
  Timer timer_;
};

}  // namespace mpid
