// libfabric takes its settings from the environment, and some libraries that it loads take over signals. These guards
// leave the program's process as they found it.
#pragma once

#include <array>
#include <csignal>
#include <string>
#include <vector>

#include "mpid/base/rank_wire.hpp"

namespace mpid::transport::ofi {

// While this lives, the variables of libfabric that the user has not set have the values that we need.
class ProviderDefaults {
 public:
  explicit ProviderDefaults(const wire::Welcome& welcome);
  ProviderDefaults(const ProviderDefaults&) = delete;
  ~ProviderDefaults();

 private:
  void offer(const char* name, const std::string& value);

  std::vector<const char*> added_;
};

// Removes the signal handlers that were installed while it lived. Those of PSM would turn a crash or a SIGTERM into
// exit status 1, and write a file.
class KeptSignalHandlers {
 public:
  KeptSignalHandlers();
  KeptSignalHandlers(const KeptSignalHandlers&) = delete;
  ~KeptSignalHandlers();

 private:
  static constexpr std::array signals{SIGINT, SIGILL, SIGABRT, SIGBUS, SIGSEGV, SIGTERM};
  std::array<struct sigaction, signals.size()> actions_{};
};

}  // namespace mpid::transport::ofi
