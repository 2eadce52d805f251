// The daemon as a whole: it builds its parts, reloads them, and winds them down.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "mpid/daemon/clients/listener.hpp"
#include "mpid/daemon/detached/detached_jobs.hpp"
#include "mpid/daemon/launches/launch.hpp"
#include "mpid/daemon/node.hpp"
#include "mpid/daemon/setup.hpp"
#include "mpid/service/service_manager.hpp"

namespace mpid {

class Daemon {
 public:
  Daemon(Loop& loop, std::string configuration_path, Configuration configuration, std::vector<Core> cores,
         std::vector<Gpu> gpus);

  Result<void> start(std::vector<std::string> keys);
  void reload(Node::OnReloaded done = {});  // keeps the old settings if the new ones are wrong
  void stop();                              // stops the loop soon; jobs go on, unless the node is shutting down

 private:
  Result<void> apply(Setup setup);
  void load_changed();
  void cores_changed();
  void state_changed();
  void read_allowed_cpus();
  void keep_to(const Result<CpuList>& cpus);
  void show_status();
  void stop_when_settled(std::chrono::steady_clock::time_point deadline, bool without_jobs);

  Loop& loop_;
  std::string configuration_path_;
  Configuration configuration_;
  std::unique_ptr<Containment> containment_;
  CoreQueue cores_;
  Health health_;
  Drain drain_;
  JobTable jobs_;
  Mesh mesh_;
  Node node_{loop_,
             configuration_path_,
             configuration_,
             *containment_,
             cores_,
             jobs_,
             health_,
             drain_,
             mesh_,
             claims_,
             launches_,
             detached_,
             [this](Node::OnReloaded done) { reload(std::move(done)); }};
  Claims claims_{node_, loop_};
  Launches launches_{node_};
  DetachedJobs detached_{node_, loop_, configuration_.settings.node.state_dir};
  std::unique_ptr<ClientListener> clients_;
  ServiceManager service_manager_{loop_};
  Work job_observer_;
  Work reloading_;
  std::vector<Node::OnReloaded> awaiting_reload_;
  CpuList allowed_cpus_;
  Work reading_cpus_;
  Timer cpus_timer_{loop_};
  Timer cpuset_timer_{loop_};
  Work stopping_;
  Timer stop_timer_{loop_};
  Timer status_timer_{loop_};
};

}  // namespace mpid
