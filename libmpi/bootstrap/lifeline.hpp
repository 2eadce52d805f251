// How ranks learn of each other's death where no supervisor tells them, and the launcher may not.
//
// They form a ring: each holds a TCP connection to the next one. That rank accepts it only to say that it has
// finalised, or that its failure has been reported. If it just dies, its kernel resets the connection. Its watcher then
// reports that and ends. So each rank before it ends in turn, with the same status, since the launcher may take that of
// any.
#pragma once

#include <functional>
#include <string>

#include "mpid/base/fd.hpp"

namespace mpid::bootstrap {

// There is one in a process, and it is never destroyed.
class Lifeline {
 public:
  using OnDeath = std::function<void(const char* how)>;  // ends this process

  // Returns what watch() needs. A rank that cannot listen, or cannot be reached, is not watched.
  std::string listen(const std::string& address);
  // With a thread, a rank notices also while it computes. Without, only check() does.
  void watch(const std::string& whereabouts, bool may_start_thread, OnDeath on_death);
  void check();
  void let_go_after_finalize() { let_go({Ending::finalized}); }
  void let_go_after_report(int status) { let_go({Ending::reported, static_cast<unsigned char>(status)}); }

 private:
  struct Ending {
    enum Kind : char { none, finalized, reported } kind = none;
    unsigned char status = 0;
  };

  void let_go(Ending ending);
  void await_end(int flags);

  Fd listener_;
  Fd next_;
  OnDeath on_death_;
  bool has_thread_ = false;
};

}  // namespace mpid::bootstrap
