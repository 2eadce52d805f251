// The daemon as a whole: it builds its parts, reloads them, and winds them down.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "mpid/daemon/clients/listener.hpp"
#include "mpid/daemon/launches/launch.hpp"
#include "mpid/daemon/node.hpp"
#include "mpid/daemon/setup.hpp"
#include "mpid/service/service_manager.hpp"

namespace mpid {

class Daemon {
 public:
  Daemon(Loop& loop, std::string configuration_path, Configuration configuration, std::vector<Core> cores);

  Result<void> start(std::vector<std::string> keys);
  void reload();  // keeps the old settings if the new ones are wrong
  void stop();    // stops the loop soon; jobs go on, unless the node is shutting down

 private:
  Result<void> apply(Setup setup);
  void cores_changed();
  void show_status();
  void stop_when_settled(std::chrono::steady_clock::time_point deadline, bool without_jobs);

  Loop& loop_;
  std::string configuration_path_;
  Configuration configuration_;
  std::unique_ptr<Containment> containment_;
  CoreQueue cores_;
  JobTable jobs_;
  Drain drain_;
  Mesh mesh_;
  Node node_{loop_, configuration_path_, configuration_, *containment_, cores_, jobs_, drain_, mesh_};
  Launches launches_{node_};
  std::unique_ptr<ClientListener> clients_;
  ServiceManager service_manager_{loop_};
  Work job_observer_;
  Work reloading_;
  Work stopping_;
  Timer stop_timer_{loop_};
  Timer status_timer_{loop_};
};

}  // namespace mpid
