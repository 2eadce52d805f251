#include "mpid/daemon/daemon.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "mpid/base/build_info.hpp"
#include "mpid/config/cross_check.hpp"
#include "mpid/daemon/calls/serve.hpp"
#include "mpid/daemon/clients/requests.hpp"
#include "mpid/daemon/jobs/accounts.hpp"
#include "mpid/daemon/jobs/results.hpp"
#include "mpid/service/log.hpp"

namespace mpid {
namespace {

using namespace std::chrono_literals;

constexpr auto time_to_settle = 2s;
constexpr auto time_to_end_jobs = 8s;
constexpr auto cpus_interval = 10s;

Result<void> check_fixed_settings(const NodeSettings& running, const NodeSettings& loaded) {
  const std::pair<const char*, std::string NodeSettings::*> fixed[] = {{"name", &NodeSettings::name},
                                                                       {"socket", &NodeSettings::socket},
                                                                       {"state_dir", &NodeSettings::state_dir},
                                                                       {"session_root", &NodeSettings::session_root}};
  for (const auto& [key, member] : fixed) {
    if (running.*member != loaded.*member) return make_error("a change of {} needs a restart", key);
  }
  return {};
}

}  // namespace

Daemon::Daemon(Loop& loop, std::string configuration_path, Configuration configuration, std::vector<Core> cores,
               std::vector<Gpu> gpus)
    : loop_(loop),
      configuration_path_(std::move(configuration_path)),
      configuration_(std::move(configuration)),
      containment_(Containment::strongest(loop)),
      cores_(std::move(cores), std::move(gpus), [this] { cores_changed(); }),
      health_(loop, configuration_, *containment_, [this] { state_changed(); }),
      drain_(loop, configuration_.settings.node.state_dir, configuration_.settings.node.name,
             [this] { state_changed(); }),
      jobs_(loop, configuration_, *containment_, cores_, health_, drain_),
      mesh_(loop, configuration_.settings.node.name,
            {.serve = [this](const auto&... arguments) { return serve_call(node_, arguments...); },
             .own_state = [this] { return node_.own_state(); },
             .on_change = [this] { load_changed(); },  // that of a wide job is ours to report while its origin is down
             .on_news =
                 [this](const protocol::NodeState& state) {
                   drain_.hear(state);
                   claims_.serve_soon();
                 }}) {}

Result<void> Daemon::start(std::vector<std::string> keys) {
  if (::access(supervisor_program().c_str(), X_OK) < 0) return errno_error("{}", supervisor_program());
  if (Result<void> recovered = jobs_.recover(); !recovered) return recovered;
  if (Result<void> applied = apply({configuration_, std::move(keys)}); !applied) return applied;
  keep_to(containment_->allowed_cpus());
  for (const auto& [id, job] : jobs_.live()) {
    if (job->is_lead()) launches_.add(job);
  }
  if (Result<void> recovered = detached_.recover(); !recovered) return recovered;
  job_observer_ = jobs_.observe([this] { load_changed(); });

  auto clients = ClientListener::open(loop_, node_.settings().socket, std::bind_front(&serve_client, std::cref(node_)));
  if (!clients) return clients.error();
  clients_ = std::move(*clients);
  log_node(LogLevel::info, "mpid {} serves node {} at {}, with {} slots; jobs are contained by {}, and {} PAM",
           build_info::version, node_.settings().name, node_.settings().socket, cores_.slots(),
           containment_->plan("job").kind(), uses_pam() ? "pass through" : "do not pass through");
  ServiceManager::ready();
  return {};
}

Result<void> Daemon::apply(Setup setup) {
  const NodeSettings& settings = setup.configuration.settings.node;
  if (Result<void> unchanged = check_fixed_settings(node_.settings(), settings); !unchanged) return unchanged;
  if (Result<void> meshed = mesh_.configure(settings, std::move(setup.keys)); !meshed) return meshed;
  configuration_ = std::move(setup.configuration);
  cores_.configure(node_.settings());
  jobs_.reconfigure();
  containment_->reserve_memory(node_.settings().reserved_memory);
  health_.check();
  mesh_.publish();
  load_changed();
  return {};
}

// systemd tells nobody when the admin changes the slice's AllowedCPUs=, so it is asked at intervals.
void Daemon::keep_to(const Result<CpuList>& cpus) {
  if (cpus && *cpus != allowed_cpus_) cores_.keep_to(allowed_cpus_ = *cpus);
  cpus_timer_.start(cpus_interval, [this] { read_allowed_cpus(); });
}

void Daemon::read_allowed_cpus() {
  reading_cpus_ = in_background(
      loop_, [&containment = *containment_] { return containment.allowed_cpus(); },
      std::bind_front(&Daemon::keep_to, this));
}

void Daemon::reload(Node::OnReloaded done) {
  if (stopping_) return done ? done(Error{"mpid is stopping"}) : void();
  if (done) awaiting_reload_.push_back(std::move(done));
  read_allowed_cpus();
  ServiceManager::reloading();
  const auto load = [path = configuration_path_] {
    Result<Setup> setup = Setup::load(path);
    const Result<void> checked = setup ? cross_check(setup->configuration) : Result<void>{};
    return checked ? std::move(setup) : checked.error();
  };
  reloading_ = in_background(loop_, load, [this](Result<Setup> setup) {
    Result<void> applied = setup ? apply(std::move(*setup)) : setup.error();
    if (!applied) applied = applied.error().context("the old settings stay in force");
    applied ? log_node(LogLevel::info, "the settings are reloaded")
            : log_node(LogLevel::error, "{}", applied.error().message());
    ServiceManager::ready();
    for (const Node::OnReloaded& tell : std::exchange(awaiting_reload_, {})) tell(applied);
  });
}

void Daemon::load_changed() {
  mesh_.publish_soon();
  claims_.serve_soon();
  show_status();
}

// Contention is published at once, or other nodes would send jobs that are then refused here.
void Daemon::cores_changed() {
  cores_.is_contended() ? mesh_.publish_soon(0ms) : mesh_.publish_soon();
  jobs_.notify_observers();
  if (cpuset_timer_.running()) return;
  cpuset_timer_.start(0s, [this] {
    for (const auto& [id, job] : jobs_.live()) job->keep_to_cpus();
  });
}

void Daemon::state_changed() {
  mesh_.publish_soon(0ms);
  load_changed();
}

void Daemon::show_status() {
  if (status_timer_.running()) return;
  status_timer_.start(100ms, [this] {
    const auto nodes = std::count_if(mesh_.nodes().begin(), mesh_.nodes().end(),
                                     [this](const std::string& name) { return mesh_.is_up(name); });
    const auto jobs = std::count_if(jobs_.live().begin(), jobs_.live().end(), [](const auto& entry) {
      return entry.second->record().role() != protocol::Assignment::RELAY;
    });
    ServiceManager::status(fmt::format("{} of {} nodes up, {} job{} here{}", nodes, mesh_.nodes().size(), jobs,
                                       jobs == 1 ? "" : "s", node_.own_state().drained() ? ", drained" : ""));
  });
}

void Daemon::stop() {
  if (stopping_) return;
  ServiceManager::stopping();
  clients_->stop_accepting();
  detached_.pause();
  stopping_ = in_background(loop_, &ServiceManager::node_is_shutting_down, [this](bool shutting_down) {
    log_node(LogLevel::info, "{}", shutting_down ? "the node is shutting down" : "stopping; running jobs go on");
    protocol::Cancel cancel = failure(fmt::format("node {} is shutting down", node_.settings().name));
    cancel.set_at_once(true);
    if (shutting_down) health_.note_shutdown();
    for (const auto& [id, job] : jobs_.live()) {
      if (shutting_down) job->cancel(cancel);
    }
    stop_when_settled(std::chrono::steady_clock::now() + (shutting_down ? time_to_end_jobs : time_to_settle),
                      shutting_down);
  });
}

// Waits for jobs that are being started. The next daemon recovers whatever is unfinished at the deadline.
void Daemon::stop_when_settled(std::chrono::steady_clock::time_point deadline, bool without_jobs) {
  const bool settled = jobs_.is_settled() && launches_.are_settled() && detached_.are_settled() &&
                       !clients_->has_clients() && (!without_jobs || jobs_.live().empty());
  if (settled || std::chrono::steady_clock::now() > deadline) {
    clients_.reset();
    return loop_.stop();
  }
  stop_timer_.start(10ms, [this, deadline, without_jobs] { stop_when_settled(deadline, without_jobs); });
}

}  // namespace mpid
