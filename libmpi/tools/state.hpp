// The handles and sessions that MPI_T tools have created. A tool may use threads where the program does not, so this
// has a lock of its own.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "libmpi/tools/events.hpp"
#include "libmpi/tools/variables.hpp"

namespace mpid::tools {

// A tool's handle is the address of an item here.
struct ToolState {
  using GaugeSession = std::list<Gauge>;

  std::mutex mutex;
  int initializations = 0;
  std::list<const SettingRow*> control_handles;
  std::list<GaugeSession> sessions;
  std::vector<std::shared_ptr<EventListener>> listeners;
};

inline ToolState& tool_state() {
  static ToolState& state = *new ToolState;
  return state;
}

}  // namespace mpid::tools
