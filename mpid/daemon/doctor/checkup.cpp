#include "mpid/daemon/doctor/checkup.hpp"

#include <algorithm>
#include <list>

#include "mpid/base/build_info.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/base/wall_clock.hpp"
#include "mpid/daemon/doctor/probe.hpp"
#include "mpid/daemon/doctor/self_checks.hpp"

namespace mpid {
namespace {

constexpr std::uint64_t most_clock_difference_ms = 2000;

// Other node settings may differ on purpose, through [node."PATTERN"].
bool should_agree(const std::string& key) {
  const Result<const SettingRow*> row = find_setting(key);
  return key == "nodes" || key == "node_timeout" || (row && (*row)->scope == SettingScope::job);
}

protocol::Finding explain_silence(const std::string& name, const Error& why) {
  switch (why.error_number()) {
    case EKEYREJECTED:
      return finding(name, "key", why.message(), "copy this node's key_file there, and reload mpid");
    case EPROTONOSUPPORT:
    case ECANCELED:
      return finding(name, "version", why.message(), "install one version of mpid on all nodes");
    case ECONNREFUSED:
      return finding(name, "reach", why.message(), "start mpid there: systemctl start mpid");
    default:
      return finding(name, "reach", why.message(),
                     "check that it is on, its entry in the nodes setting of both nodes, and firewalls on the way");
  }
}

class Checkup {
 public:
  Checkup(const Node& node, const protocol::Account& account, std::function<void(const protocol::Checkup&)> done)
      : node_(node), done_(std::move(done)), missing_(node.mesh.nodes().size()) {
    protocol::Call call;
    *call.mutable_account() = account;
    call.mutable_examine();
    if (Result<OpenProbe> probe = open_probe(node)) {  // our own examination reports a failure
      *call.mutable_examine() = probe->port;
      probe_ = std::move(probe->socket);
    }
    checkup_.set_nodes(static_cast<std::uint32_t>(missing_));
    for (const std::string& name : node.mesh.nodes()) {
      CheckedNode& checked = checked_nodes_.emplace_back(CheckedNode{name});
      checked.call = node.mesh.call(name, call, [this, &checked](const auto& answer) { examined(checked, answer); });
    }
  }

 private:
  struct CheckedNode {
    std::string name;
    Work call;
    Work probe;
    bool has_answered = false;
  };

  void add(const std::string& name, const char* check, const std::string& problem, const std::string& cure) {
    *checkup_.add_findings() = finding(name, check, problem, cure);
  }

  void examined(CheckedNode& checked, const Result<protocol::Answer>& answer) {
    if (std::exchange(checked.has_answered, true)) return;
    if (!answer) {
      *checkup_.add_findings() = explain_silence(checked.name, answer.error());
      return finish(checked);
    }
    const protocol::Examination& report = answer->examination();
    checkup_.mutable_findings()->MergeFrom(report.findings());
    compare_clock(checked.name, report.clock_ms());
    compare_setup(checked.name, answer->state(), report);
    if (const protocol::NodeState& state = answer->state();
        state.slots() > 0 && !state.drained() && !state.contended()) {
      report.why_no_job().empty() ? checkup_.add_nodes_to_try(checked.name)
                                  : checkup_.set_why_no_job(report.why_no_job());
      if (report.why_no_job().empty() && report.uses_rdma()) checkup_.add_rdma_nodes(checked.name);
    }
    checked.probe = try_probe(node_, checked.name, report.probe(), [this, &checked](const auto& found) {
      if (found) *checkup_.add_findings() = *found;
      finish(checked);
    });
  }

  // The node read its clock at some time between our call and its answer.
  void compare_clock(const std::string& name, std::uint64_t clock_ms) {
    const std::uint64_t now_ms = wall_clock_ms();
    const bool is_ahead = clock_ms > now_ms;
    const std::uint64_t difference_ms = is_ahead ? clock_ms - now_ms : asked_ms_ - std::min(clock_ms, asked_ms_);
    if (difference_ms <= most_clock_difference_ms) return;
    add(name, "clock",
        fmt::format("its clock is {} {} that of {}",
                    format_duration(std::chrono::seconds{(difference_ms + 500) / 1000}),
                    is_ahead ? "ahead of" : "behind", node_.settings().name),
        "turn on time synchronisation on both: timedatectl set-ntp true");
  }

  void compare_setup(const std::string& name, const protocol::NodeState& state, const protocol::Examination& report) {
    const std::string& here = node_.settings().name;
    if (state.version() != build_info::version) {
      add(name, "version", fmt::format("it runs mpid {}, and {} runs {}", state.version(), here, build_info::version),
          "install one version on all nodes, and restart mpid");
    }
    if (report.keys_hash() != node_.mesh.keys_hash()) {
      add(name, "key", fmt::format("it has only some of its keys in common with {}", here),
          "finish the change of keys: give all nodes the same key_file, and reload mpid");
    }
    for (const SettingValue& ours : node_.configuration.values) {
      for (const protocol::JobSetting& theirs : report.settings()) {
        if (theirs.key() != ours.key || theirs.text() == ours.text || !should_agree(ours.key)) continue;
        add(name, "settings",
            fmt::format("{} is {} there, but {} on {}", ours.key, in_quotes(theirs.text()), in_quotes(ours.text), here),
            "give all nodes the same file, and reload mpid");
      }
    }
  }

  void finish(CheckedNode& checked) {
    checked.call.reset();
    if (--missing_ == 0) done_(checkup_);
  }

  const Node& node_;
  std::function<void(const protocol::Checkup&)> done_;
  std::size_t missing_;
  std::uint64_t asked_ms_ = wall_clock_ms();
  Fd probe_;
  std::list<CheckedNode> checked_nodes_;
  protocol::Checkup checkup_;
};

}  // namespace

Work check_cluster(const Node& node, const protocol::Account& account,
                   std::function<void(const protocol::Checkup&)> done) {
  return std::make_shared<Checkup>(node, account, std::move(done));
}

}  // namespace mpid
