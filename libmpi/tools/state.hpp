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
struct State {
  using VariableSession = std::list<VariableHandle>;

  std::mutex mutex;
  int initializations = 0;
  std::list<const SettingRow*> control_handles;
  std::list<VariableSession> sessions;
  std::vector<std::shared_ptr<EventListener>> listeners;
};

inline State& state() {
  static State& state = *new State;
  return state;
}

}  // namespace mpid::tools
