// An admin's order that this node take no new ranks. It is kept in state_dir, so it outlasts restarts.
#pragma once

#include <functional>
#include <string>

#include "mpid/base/result.hpp"
#include "mpid/daemon/work.hpp"

namespace mpid {

class Drain {
 public:
  static constexpr std::size_t max_reason_bytes = 1024;

  Drain(Loop& loop, const std::string& state_dir);  // blocks

  const std::string& reason() const { return reason_; }  // empty if the node is not drained

  // An empty reason resumes. The order holds once it is on disk; it is refused while another is on its way there.
  void set(const std::string& reason, std::function<void(const Result<void>&)> done);

 private:
  Loop& loop_;
  std::string path_;
  std::string reason_;
  Work saving_;
};

}  // namespace mpid
