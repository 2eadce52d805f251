#pragma once

#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"
#include "mpid/containment/child.hpp"

namespace mpid {

// A child that waits before its body, so that it can first be moved to a cgroup. It never runs unless it is released.
class HeldChild {
 public:
  HeldChild() = default;
  HeldChild(const HeldChild&) = delete;
  HeldChild& operator=(const HeldChild&) = delete;
  ~HeldChild() { discard(); }

  Result<void> start(const ChildBody& body);
  pid_t pid() const { return child_.pid; }

  Child release();
  void discard();  // kills and reaps it

 private:
  Child child_;
  Fd gate_;
};

}  // namespace mpid
