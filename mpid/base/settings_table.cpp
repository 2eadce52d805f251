#include "mpid/base/settings_table.hpp"

#include <unistd.h>

#include <array>
#include <type_traits>

#include "mpid/base/setting_types.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

namespace type = setting_type;

constexpr std::string_view environment_prefix = "MPID_SET_";
constexpr std::array<std::string_view, 3> deadlock_actions{"abort", "report", "ignore"};
constexpr std::array<std::string_view, 2> failure_actions{"abort", "continue"};
constexpr std::array<std::string_view, 3> mpi_choices{"auto", "mpid", "linked"};
constexpr std::array<std::string_view, 2> progress_choices{"auto", "off"};
constexpr std::array<std::string_view, 2> log_levels{"info", "debug"};

template <auto Member>
constexpr bool is_of_node = std::is_invocable_v<decltype(Member), NodeSettings&>;

template <auto Member>
auto& field(auto& settings) {
  if constexpr (is_of_node<Member>) {
    return settings.node.*Member;
  } else if constexpr (std::is_invocable_v<decltype(Member), VerbsSettings&>) {
    return settings.job.verbs.*Member;
  } else {
    return settings.job.*Member;
  }
}

template <auto Member, class Type>
constexpr SettingRow row(const char* key, const char* default_text, const char* help) {
  return {.key = key,
          .scope = is_of_node<Member> ? SettingScope::node : SettingScope::job,
          .shape = Type::shape,
          .default_text = default_text,
          .help = help,
          .parse = [](std::string_view text, Settings& settings) -> Result<void> {
            if (printable(text) != text) return make_error("{} has a character that is not text", in_quotes(text));
            auto value = Type::parse(text);
            if (!value) return value.error();
            field<Member>(settings) = std::move(*value);
            return {};
          },
          .print = [](const Settings& settings) { return Type::print(field<Member>(settings)); }};
}

using Node = NodeSettings;
using Job = JobSettings;

constexpr std::array rows{
    row<&Node::name, type::HostName>("name", "", "This node's name. Empty: its host name."),
    row<&Node::nodes, type::Nodes>(
        "nodes", "",
        R"(The nodes of the cluster, such as ["n[1-4]", "login=10.0.0.9:7117", "n5=[fd00::5]"]. )"
        "Empty: this node alone, with no TCP listener."),
    row<&Node::data_network, type::Network>(
        "data_network", "", "A subnet or interface for the ranks' TCP traffic. Empty: the network of the mesh."),
    row<&Node::port, type::Number<std::uint16_t, 1, 65535>>("port", "7117", "The TCP port on which daemons talk."),
    row<&Node::port_range, type::Ports>("port_range", "20000-29999", "The TCP ports of job links and ranks."),
    row<&Node::key_file, type::Path>(
        "key_file", "/etc/mpid/cluster.key",
        "The cluster's key, from `mpictl keygen`. It may hold several, for rotation. Only its owner may read it."),
    row<&Node::slots, type::Slots>("slots", "auto",
                                   "How many ranks fill this node. auto: one for each core. 0 for a login node."),
    row<&Node::oversubscribe, type::Boolean>("oversubscribe", "true",
                                             "Whether jobs may share cores. If false, every job is dedicated."),
    row<&Node::reserved_memory, type::Share>(
        "reserved_memory", "5%", "Memory that is kept from all jobs together, for the system: a size or a share."),
    row<&Node::max_tasks, type::Number<std::uint32_t, 0, 4194304>>(
        "max_tasks", "32768", "The most processes and threads of one job on this node. 0: no limit."),
    row<&Node::max_grace, type::Duration<0>>(
        "max_grace", "5m", "The ceiling of a job's grace. After root's cancel a job has only this file's grace."),
    row<&Node::max_timeout, type::Duration<0>>(
        "max_timeout", "0s",
        "The longest --timeout of a job on this node, and that of a job without one. 0: no limit."),
    row<&Node::max_user_slots, type::Number<std::uint32_t, 0, 65536>>(
        "max_user_slots", "0", "The most slots of this node that one user holds; further jobs wait. 0: no limit."),
    row<&Node::health_check, type::Program>(
        "health_check", "", "A program that root runs at intervals. The node is drained for as long as it fails."),
    row<&Node::health_interval, type::Duration<100>>("health_interval", "30s",
                                                     "The time between two runs of health_check."),
    row<&Node::prolog, type::Program>(
        "prolog", "", "A program that root runs before a job's ranks start on this node. A failure drains the node."),
    row<&Node::epilog, type::Program>("epilog", "", "The same, after they have gone."),
    row<&Node::node_timeout, type::Duration<100>>("node_timeout", "20s", "The silence after which a node is lost."),
    row<&Node::tree_width, type::Number<std::uint32_t, 2, 65536>>(
        "tree_width", "16", "How many nodes of a job one node starts and talks to. They pass on to the others."),
    row<&Node::allow_root, type::Boolean>("allow_root", "false", "Whether root's jobs from other nodes run here."),
    row<&Node::allow_groups, type::GroupNames>(
        "allow_groups", "*", "The groups whose members may submit jobs. *: everyone. Empty: only root."),
    row<&Node::history, type::Duration<0>>("history", "7d", "How long the records of ended jobs are kept."),
    row<&Node::socket, type::SocketPath>("socket", "/run/mpid/mpid.sock", "Where the daemon listens for mpictl."),
    row<&Node::state_dir, type::Path>("state_dir", "/var/lib/mpid", "The folder of job records."),
    row<&Node::session_root, type::Path>("session_root", "/var/spool/mpid",
                                         "The folder that holds each job's scratch folder, $MPID_SESSION_DIR."),

    row<&Job::transports, type::Transports>(
        "transports", "shm,verbs,ofi,tcp",
        "How ranks talk. For each pair the first usable one wins; tcp alone is used within a node too."),
    row<&Job::eager_limit_bytes, type::Size<max_eager_limit_bytes>>(
        "eager_limit", "64KiB",
        "The largest standard send that may complete before its receive. 0 exposes programs that rely on buffering."),
    row<&Job::grace, type::Duration<0>>("grace", "5s", "The time from SIGTERM or SIGINT to the kill."),
    row<&Job::on_deadlock, type::Choice<OnDeadlock, deadlock_actions>>(
        "on_deadlock", "abort", "What a proved deadlock leads to: abort, report or ignore."),
    row<&Job::on_failure, type::Choice<OnFailure, failure_actions>>(
        "on_failure", "abort", "What a dead rank or a lost node leads to. continue: the other ranks go on."),
    row<&Job::mpi, type::Choice<MpiChoice, mpi_choices>>(
        "mpi", "auto",
        "The library for programs built for Open MPI or MPICH. mpid: ours. linked: their own. "
        "auto: ours, unless they use a GPU or need something that it lacks."),
    row<&VerbsSettings::devices, type::RdmaDevices>(
        "verbs_devices", "auto",
        "The RDMA devices or ports that ranks choose among, such as mlx5_0,mlx5_1:2. auto: all."),
    row<&VerbsSettings::gid_index, type::NumberOrAuto<255>>(
        "verbs_gid_index", "auto",
        "The port's GID. auto: 0 on InfiniBand; on RoCE, a version 2 GID of the data network."),
    row<&VerbsSettings::mtu_bytes, type::Mtu>(
        "verbs_mtu", "auto", "The most bytes in an RDMA packet, from 256 to 4096. auto: what both ports allow."),
    row<&VerbsSettings::pkey, type::PartitionKey>(
        "verbs_pkey", "auto",
        "The InfiniBand partition, such as 0x8001. auto: the one that the system gives the port."),
    row<&VerbsSettings::service_level, type::NumberOrAuto<15>>(
        "verbs_service_level", "auto", "The service level of RDMA packets, from 0 to 15. auto: what the system says."),
    row<&VerbsSettings::traffic_class, type::NumberOrAuto<255>>(
        "verbs_traffic_class", "auto", "The traffic class of RDMA packets, from 0 to 255. auto: what the system says."),
    row<&Job::ofi_provider, type::OfiProvider>(
        "ofi_provider", "auto",
        "The provider of libfabric, such as efa or tcp. auto: only one for hardware that verbs cannot drive."),
    row<&Job::log_level, type::Choice<JobLogLevel, log_levels>>(
        "log_level", "info", "info or debug. debug: the job's supervisors log what they do, on standard error."),
    row<&Job::progress, type::Choice<Progress, progress_choices>>(
        "progress", "auto",
        "auto: a helper thread carries operations on while the program is outside MPI. off: it is never started."),
};

}  // namespace

std::span<const SettingRow> setting_rows() { return rows; }

Result<const SettingRow*> find_setting(std::string_view key) {
  std::vector<std::string_view> keys;
  for (const SettingRow& row : rows) {
    if (key == row.key) return &row;
    keys.emplace_back(row.key);
  }
  return make_error("unknown setting {}{}", in_quotes(key), suggestion(key, keys));
}

Settings default_settings() {
  Settings settings;
  for (const SettingRow& row : rows) static_cast<void>(row.parse(row.default_text, settings));  // a test checks each
  return settings;
}

Result<void> apply_setting(const SettingValue& value, Settings& settings) {
  const Result<const SettingRow*> row = find_setting(value.key);
  if (!row) return row.error().context("{}", printable(value.origin));
  const Result<void> parsed = (*row)->parse(trimmed(value.text), settings);
  if (!parsed) return parsed.error().context("{}: {}", printable(value.origin), value.key);
  return {};
}

Result<JobSettings> job_settings_from(std::span<const SettingValue> values) {
  Settings settings = default_settings();
  for (const SettingValue& value : values) {
    const Result<const SettingRow*> row = find_setting(value.key);
    if (row && (*row)->scope != SettingScope::job) {
      return make_error("{}: '{}' is a node setting, which only the node's mpid.toml can change",
                        printable(value.origin), value.key);
    }
    if (const Result<void> applied = apply_setting(value, settings); !applied) return applied.error();
  }
  return std::move(settings.job);
}

std::vector<SettingValue> environment_setting_values() {
  std::vector<SettingValue> values;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (!variable.starts_with(environment_prefix)) continue;
    const std::string_view name = variable.substr(0, variable.find('='));
    if (name.size() + 1 >= variable.size()) continue;  // an empty variable counts as unset
    values.push_back({.key = lowercase(name.substr(environment_prefix.size())),
                      .text = std::string{variable.substr(name.size() + 1)},
                      .origin = std::string{name}});
  }
  return values;
}

Result<JobSettings> job_settings_from_environment() { return job_settings_from(environment_setting_values()); }

}  // namespace mpid
