// What keeps this node from running jobs for a while: a failing health_check, or a disk that takes no job's files.
// The node counts as drained until the same test passes again.
#pragma once

#include <string>

#include "mpid/config/configuration.hpp"
#include "mpid/containment/containment.hpp"
#include "mpid/daemon/work.hpp"

namespace mpid {

class Health {
 public:
  Health(Loop& loop, const Configuration& configuration, Containment& containment, Callback on_change);

  std::string fault() const;  // empty: none
  bool has_disk_fault() const { return !disk_fault_.empty(); }

  void check();  // now, and from then on at intervals
  void note_disk_fault(const std::string& fault);
  void note_shutdown();

 private:
  void probe_disks();
  void set(std::string& fault, const std::string& text);
  const NodeSettings& settings() const { return configuration_.settings.node; }

  Loop& loop_;
  const Configuration& configuration_;
  Containment& containment_;
  Callback on_change_;
  std::string check_fault_;
  std::string disk_fault_;
  bool is_shutting_down_ = false;
  Work checking_;
  Work probing_;
  Timer next_check_{loop_};
  Timer next_probe_{loop_};
};

}  // namespace mpid
