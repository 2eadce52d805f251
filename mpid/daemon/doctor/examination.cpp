#include "mpid/daemon/doctor/examination.hpp"

#include <unistd.h>

#include "mpid/base/wall_clock.hpp"
#include "mpid/daemon/doctor/probe.hpp"
#include "mpid/daemon/doctor/self_checks.hpp"
#include "mpid/daemon/jobs/accounts.hpp"
#include "mpid/protocol/job_settings.hpp"

namespace mpid {
namespace {

class Examination {
 public:
  Examination(const Node& node, const protocol::Call& call, const std::string& caller, Respond respond)
      : node_(node), respond_(std::move(respond)), deadline_(node.loop) {
    report().set_clock_ms(wall_clock_ms());
    report().set_keys_hash(node.mesh.keys_hash());
    add_settings(node.configuration.values, *report().mutable_settings());
    *answer_.mutable_state() = node.mesh.publish();
    check_containment();
    open_port();
    check_files_and_limits();
    check_way_back(caller, call.examine());
    check_account(call.account(), caller);
    deadline_.start(2 * node.settings().node_timeout + std::chrono::seconds{4}, [this] {
      add("space", "a disk that mpid uses does not respond",
          "check the disks of the settings, state_dir and session_root");
      finish();
    });
  }

 private:
  protocol::Examination& report() { return *answer_.mutable_examination(); }

  void add(const char* check, const std::string& problem, const std::string& cure) {
    *report().add_findings() = finding(node_.settings().name, check, problem, cure);
  }

  void check_containment() {
    if (::geteuid() == 0 && node_.containment.plan("job").cgroup.empty() &&
        node_.containment.plan("job").unit.empty()) {
      add("containment", "jobs have no cgroups, so memory limits are refused and processes can escape a restarted mpid",
          "run mpid as a systemd service, or give it a cgroup v2 folder that it may write");
    }
    for (const auto& [id, job] : node_.jobs.live()) {
      if (job->phase() != Job::Phase::stuck) continue;
      add("containment", fmt::format("a process of job {} cannot be killed", id),
          "find it with 'ps -eo pid,stat,wchan,args | grep \" D\"', and repair the mount or device that it waits for");
    }
  }

  void open_port() {
    Result<OpenProbe> probe = open_probe(node_);
    if (!probe) return add("ports", probe.error().message(), "correct port_range or data_network, and reload mpid");
    *report().mutable_probe() = probe->port;
    probe_ = std::move(probe->socket);
  }

  void check_files_and_limits() {
    const auto check = [settings = Settings{node_.settings(), node_.configuration.settings.job},
                        path = node_.configuration_path] { return check_machine(settings, path); };
    steps_.push_back(in_background(node_.loop, check, [this](const MachineReport& machine) {
      report().mutable_findings()->Add(machine.findings.begin(), machine.findings.end());
      report().set_uses_rdma(machine.uses_rdma);
      step_done();
    }));
  }

  void check_way_back(const std::string& caller, const protocol::ProbePort& port) {
    protocol::Call ping;
    ping.set_ping(true);
    steps_.push_back(node_.mesh.call(caller, ping, [this, caller](const Result<protocol::Answer>& answer) {
      if (!answer) {
        add("reach", fmt::format("it answers {}, but in its own view {}", caller, answer.error().message()),
            fmt::format("check its entry for {} in the nodes setting, its keys, and firewalls on the way", caller));
      }
      step_done();
    }));
    steps_.push_back(try_probe(node_, caller, port, [this](const std::optional<protocol::Finding>& found) {
      if (found) *report().add_findings() = *found;
      step_done();
    }));
  }

  void check_account(const protocol::Account& account, const std::string& caller) {
    steps_.push_back(admit_account(node_.loop, node_.settings(), account, caller, [this](const auto& admitted) {
      if (!admitted) report().set_why_no_job(admitted.error().context("node {}", node_.settings().name).message());
      step_done();
    }));
  }

  void step_done() {
    if (++steps_done_ == steps_.size()) finish();
  }

  void finish() {
    deadline_.cancel();
    steps_.clear();
    answer_.set_more(true);  // the probe stays open until the caller has tried it
    respond_(answer_);
  }

  const Node& node_;
  Respond respond_;
  protocol::Answer answer_;
  Fd probe_;
  std::vector<Work> steps_;
  std::size_t steps_done_ = 0;
  Timer deadline_;
};

}  // namespace

Work examine_node(const Node& node, const protocol::Call& call, const std::string& caller, const Respond& respond) {
  return std::make_shared<Examination>(node, call, caller, respond);
}

}  // namespace mpid
