#include "mpid/daemon/launches/plan.hpp"

#include <sys/random.h>

#include <algorithm>
#include <climits>

#include "mpid/base/text.hpp"
#include "mpid/base/wall_clock.hpp"
#include "mpid/daemon/jobs/placement.hpp"
#include "mpid/protocol/array.hpp"
#include "mpid/protocol/job_settings.hpp"

namespace mpid {
namespace {

constexpr std::uint64_t max_timeout_ms = std::uint64_t{3660} * 24 * 3600 * 1000;
constexpr std::size_t max_confinement_bytes = 32 << 10;

Result<void> check_ranges(const protocol::Submit& submit) {
  if (submit.name().size() > max_name_bytes) return make_error("a job's name has at most {} bytes", max_name_bytes);
  if (submit.binding() > static_cast<std::uint32_t>(Binding::none) || submit.timeout_ms() > max_timeout_ms) {
    return Error{"mpid does not know the job's binding, or its timeout is past ten years"};
  }
  const protocol::Confinement& confinement = submit.confinement();
  if (confinement.ByteSizeLong() > max_confinement_bytes || !std::ranges::is_sorted(confinement.cpus())) {
    return Error{"the request is malformed"};
  }
  if (submit.directory().size() >= PATH_MAX || submit.output().size() >= PATH_MAX)
    return make_error("a job's directory and output have paths of at most {} bytes", PATH_MAX - 1);
  if (!submit.has_submission() && (submit.has_array() || !submit.after().empty()))
    return Error{"the request is malformed"};
  if (submit.after_size() > max_dependencies) return make_error("--after: the limit is {} jobs", max_dependencies);
  for (const protocol::Dependency& dependency : submit.after()) {
    if (!is_job_id(dependency.job())) return make_error("--after: there is no job {}", in_quotes(dependency.job()));
  }
  return {};
}

Result<JobSettings> settings_of(const Node& node, const protocol::Submit& submit) {
  std::vector<SettingValue> values = node.configuration.job_values();
  // mpid needs only these two, and a later mpictl may know more settings.
  for (const protocol::JobSetting& setting : submit.settings()) {
    if (setting.key() == "grace" || setting.key() == "on_failure")
      values.push_back({setting.key(), setting.text(), printable(setting.origin())});
  }
  return job_settings_from(values);
}

// The caller's claim needs no proof, since only a job of the same user is accepted.
bool is_inner_job(const Node& node, const protocol::Submit& submit, const protocol::Account& account) {
  const std::shared_ptr<Job> outer = node.jobs.find(submit.outer_job());
  return outer && !outer->has_ended() && outer->info().uid() == account.uid();
}

// Whether any nodes will do. The hosts of an array are those that its tasks may choose among.
bool is_movable(const protocol::Submit& submit) {
  if (!submit.sections().empty() || submit.has_pinning()) return false;
  if (submit.ranks() == 0) return submit.hosts().empty() && submit.per_node() == 0 && !submit.this_node_only();
  return (submit.hosts().empty() || submit.has_array()) && !submit.this_node_only();
}

protocol::JobInfo describe(const Node& node, const protocol::Submit& submit, const protocol::Account& account) {
  protocol::JobInfo job;
  job.set_id(node.jobs.next_id());
  job.set_uid(account.uid());
  job.set_user(account.name());
  job.set_name(submit.name());
  job.set_command(submit.command().size() <= max_command_bytes ? submit.command()
                                                               : submit.command().substr(0, max_command_bytes) + "...");
  job.set_submit_node(node.settings().name);
  job.set_submitted_ms(wall_clock_ms());
  job.set_timeout_ms(submit.timeout_ms());
  job.set_memory_bytes(submit.memory_bytes());
  job.set_dedicated(submit.dedicated());
  job.set_gpus_per_rank(submit.gpus_per_rank());
  job.set_ranks(std::max(submit.ranks(), 1U));
  job.set_directory(submit.directory());
  job.set_output(submit.output());
  return job;
}

}  // namespace

Result<std::vector<HostEntry>> named_nodes(const Node& node, const Hosts& hosts) {
  if (hosts.empty()) return std::vector<HostEntry>{};
  return resolve_hosts(entries_of(hosts), node.settings(), node.configuration.groups);
}

Result<protocol::Submit> checked_request(const Node& node, protocol::Submit submit) {
  if (Result<void> sound = check_ranges(submit); !sound) return sound.error();
  const Result<std::vector<HostEntry>> excluded = named_nodes(node, submit.excluded());
  if (!excluded) return excluded.error().context("--exclude");
  *submit.mutable_excluded() = hosts_of(*excluded);
  const Result<void> resolved = resolve_request(submit, {node.settings(), node.configuration.groups});
  if (!resolved) return resolved.error();
  return submit;
}

Result<protocol::Record> plan_job(const Node& node, const protocol::Submit& submit, const protocol::Account& account) {
  const Result<JobSettings> settings = settings_of(node, submit);
  if (!settings) return settings.error();
  protocol::Record record;
  *record.mutable_account() = account;
  *record.mutable_submit() = submit;
  protocol::Part& part = *record.mutable_part();
  *part.mutable_job() = describe(node, submit, account);
  part.set_cores_per_rank(submit.cores_per_rank());
  part.set_binding(submit.binding());
  part.set_grace_ms(std::min(settings->grace, node.configuration.settings.longest_grace()).count());
  if (is_inner_job(node, submit, account)) part.set_outer_job(submit.outer_job());
  record.set_outlives_losses(settings->on_failure == OnFailure::go_on);
  record.set_movable(is_movable(submit) && part.outer_job().empty());
  if (!submit.has_array()) return record;
  const Result<std::uint32_t> tasks = count_tasks(submit.array());
  if (!tasks) return tasks.error();
  part.mutable_job()->mutable_array()->set_tasks(*tasks);
  return record;
}

Result<void> make_job_key(const Node& node, protocol::Record& record) {
  if (node.mesh.nodes().size() == 1) return {};
  std::string& key = *record.mutable_part()->mutable_lead()->mutable_job_key() = std::string(tls_key_bytes, '\0');
  if (::getrandom(key.data(), key.size(), 0) < 0) return errno_error("make the job's key");
  return {};
}

protocol::Assignment assignment_of_lead(const Node& node, const protocol::Record& record) {
  protocol::Assignment assignment = placement_of(record);
  assignment.set_job(record.part().job().id());
  assignment.set_job_key(record.part().lead().job_key());
  add_settings(node.configuration.job_values(), *assignment.mutable_settings());
  return assignment;
}

}  // namespace mpid
