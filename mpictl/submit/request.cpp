#include "mpictl/submit/request.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "mpictl/signal_names.hpp"
#include "mpictl/submit/inheritance.hpp"
#include "mpictl/submit/mpir.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/rank_wire.hpp"
#include "mpid/base/text.hpp"
#include "mpid/config/configuration.hpp"
#include "mpid/launch/confinement.hpp"
#include "mpid/launch/surroundings.hpp"
#include "mpid/placement/cores.hpp"
#include "mpid/placement/gpus.hpp"
#include "mpid/placement/nodes.hpp"
#include "mpid/protocol/array.hpp"
#include "mpid/protocol/job_settings.hpp"
#include "mpid/protocol/output_pattern.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_name_bytes = 256;
constexpr std::size_t max_shown_command_bytes = 1025;  // one more than mpid keeps, so that it marks the cut
constexpr std::uint32_t max_cores_per_rank = 4096;

// 0 if the option was not given.
Result<std::uint32_t> read_count(const char* option, const std::optional<std::string>& text, std::uint32_t most) {
  if (!text) return 0;
  const Result<std::uint64_t> count = parse_number(*text, 1, most);
  if (!count) return count.error().context("{}", option);
  return static_cast<std::uint32_t>(*count);
}

Result<void> read_program(const JobWords& job, const ProgramWords& words, protocol::Program& program) {
  const Result<std::uint32_t> ranks = read_count("-n", words.ranks, max_job_ranks);
  if (!ranks) return ranks.error();
  program.set_ranks(job.programs.size() > 1 ? std::max(*ranks, 1U) : *ranks);
  program.mutable_command()->Add(words.command.begin(), words.command.end());
  const std::string wanted = words.directory.value_or(job.directory.value_or("."));
  if (wanted.empty()) return Error{"--chdir: the name is empty"};
  const Result<std::string> directory = absolute_path(wanted);
  if (!directory) return directory.error();
  program.set_directory(*directory);
  program.mutable_environment()->Add(job.environment.begin(), job.environment.end());
  program.mutable_environment()->Add(words.environment.begin(), words.environment.end());
  for (const std::string& entry : program.environment()) {
    if (entry.find('=') == std::string::npos || entry[0] == '=')
      return make_error("--env: {} is not NAME=VALUE", in_quotes(entry));
  }
  return {};
}

Result<void> read_programs(const JobWords& words, JobRequest& request) {
  std::uint64_t ranks = 0;
  std::vector<std::string> shown;
  for (const ProgramWords& program_words : words.programs) {
    protocol::Program& program = *request.submission.add_programs();
    if (const Result<void> read = read_program(words, program_words, program); !read) return read.error();
    ranks += program.ranks();
    shown.push_back(join(program_words.command, " "));
  }
  if (ranks > max_job_ranks) return make_error("a job may have at most {} ranks, not {}", max_job_ranks, ranks);
  request.placement.set_ranks(static_cast<std::uint32_t>(ranks));
  request.placement.set_directory(request.submission.programs(0).directory());
  request.placement.set_command(join(shown, " : ").substr(0, max_shown_command_bytes));
  return {};
}

Result<void> read_hosts(const JobWords& words, JobRequest& request) {
  if (words.hosts && words.hostfile) return Error{"give --hosts or --hostfile, not both"};
  if (!words.hosts && !words.hostfile) {
    request.placement.set_this_node_only(words.from_mpiexec);
    return {};
  }
  const Result<std::vector<HostEntry>> hosts =
      words.hosts ? parse_host_list(*words.hosts) : read_hostfile(*words.hostfile);
  if (!hosts) return words.hosts ? hosts.error().context("--hosts") : hosts.error();
  *request.placement.mutable_hosts() = compressed(*hosts);
  return {};
}

Result<void> read_excluded(const JobWords& words, JobRequest& request) {
  if (!words.excluded || trimmed(*words.excluded).empty()) return {};
  const Result<std::vector<HostEntry>> hosts = parse_host_list(*words.excluded);
  if (!hosts) return hosts.error().context("--exclude");
  for (const HostEntry& host : *hosts) request.placement.add_excluded()->set_name(host.name);
  return {};
}

// OpenMP ignores a value that it cannot read, and so do we.
std::uint32_t openmp_threads(const JobWords& words) {
  constexpr std::string_view prefix = "OMP_NUM_THREADS=";
  const char* inherited = std::getenv("OMP_NUM_THREADS");
  std::string_view value = inherited != nullptr ? inherited : "";
  for (const std::string_view entry : words.environment) {
    if (entry.starts_with(prefix)) value = entry.substr(prefix.size());
  }
  const Result<std::uint64_t> threads = parse_number(trimmed(value.substr(0, value.find(','))), 1, max_cores_per_rank);
  return threads ? static_cast<std::uint32_t>(*threads) : 0;
}

Result<Binding> read_binding(const std::optional<std::string>& text) {
  if (!text) return Binding::automatic;
  if (*text == "core") return Binding::core;
  if (*text == "numa") return Binding::numa;
  if (*text == "none") return Binding::none;
  return make_error("--bind: {} is not core, numa or none", in_quotes(*text));
}

Result<void> read_gpus_per_rank(const JobWords& words, JobRequest& request) {
  const Result<std::uint32_t> gpus = read_count("--gpus-per-rank", words.gpus_per_rank, max_gpus_per_rank);
  if (!gpus) return gpus.error();
  request.placement.set_gpus_per_rank(*gpus);
  if (*gpus == 0) return {};
  const std::string prefix = fmt::format("{}=", visible_gpus_variable);
  for (const protocol::Program& program : request.submission.programs()) {
    if (std::ranges::any_of(program.environment(), [&](const std::string& entry) { return entry.starts_with(prefix); }))
      return make_error("--gpus-per-rank sets {} for each rank, so no other option can", visible_gpus_variable);
  }
  return {};
}

Result<void> read_layout(const JobWords& words, JobRequest& request) {
  const Result<std::uint32_t> per_node = read_count("--per-node", words.per_node, max_node_ranks);
  if (!per_node) return per_node.error();
  const Result<std::uint32_t> cores = read_count("--cores-per-rank", words.cores_per_rank, max_cores_per_rank);
  if (!cores) return cores.error();
  const Result<Binding> binding = read_binding(words.binding);
  if (!binding) return binding.error();
  request.placement.set_per_node(*per_node);
  request.placement.set_cores_per_rank(*cores > 0 ? *cores : openmp_threads(words));
  request.placement.set_binding(static_cast<std::uint32_t>(*binding));
  request.placement.set_mapping(words.cyclic ? protocol::BY_NODE : protocol::BY_SLOT);
  request.placement.set_dedicated(words.dedicated);
  request.submission.set_report_bindings(words.report_bindings);
  if (!words.dry_run && (words.topology || words.json)) return Error{"--topology and --json need --dry-run"};
  return read_gpus_per_rank(words, request);
}

Result<void> read_limits(const JobWords& words, JobRequest& request) {
  if (words.timeout) {
    const Result<std::chrono::milliseconds> timeout = parse_duration(*words.timeout);
    if (!timeout) return timeout.error().context("--timeout");
    request.placement.set_timeout_ms(static_cast<std::uint64_t>(timeout->count()));
    request.submission.set_timeout_ms(request.placement.timeout_ms());
  }
  if (words.memory) {
    const Result<std::uint64_t> bytes = parse_size(*words.memory);
    if (!bytes) return bytes.error().context("--memory");
    if (*bytes < std::uint64_t{1} << 20) {
      return make_error("--memory: {} is less than 1M, in which no program runs", in_quotes(*words.memory));
    }
    request.placement.set_memory_bytes(*bytes);
  }
  return {};
}

Result<void> read_warning(const JobWords& words, JobRequest& request) {
  if (!words.warning) return {};
  const std::size_t at = words.warning->find('@');
  if (at == std::string::npos)
    return make_error("--signal: {} lacks the time, as in USR1@5m", in_quotes(*words.warning));
  const Result<std::uint32_t> signal = parse_signal(words.warning->substr(0, at));
  const Result<std::chrono::milliseconds> ahead =
      signal ? parse_duration(words.warning->substr(at + 1)) : signal.error();
  if (!ahead) return ahead.error().context("--signal");
  request.submission.set_warning_signal(*signal);
  request.submission.set_warning_ms(static_cast<std::uint64_t>(ahead->count()));
  if (request.placement.timeout_ms() == 0 || request.submission.warning_ms() < request.placement.timeout_ms())
    return {};
  return make_error("--signal: the job's timeout is only {}", *words.timeout);
}

Result<void> read_order(const JobWords& words, JobRequest& request) {
  for (const auto& [lists, any_end] : {std::pair{&words.after, false}, {&words.after_any, true}}) {
    for (const std::string& list : *lists) {
      const std::vector<std::string_view> jobs = split(list, ", \t\r\n");
      if (jobs.empty()) return Error{"--after: the job's id is empty"};
      for (const std::string_view job : jobs) {
        protocol::Dependency& dependency = *request.placement.add_after();
        dependency.set_job(std::string{job});
        dependency.set_any_end(any_end);
      }
    }
  }
  if (!words.array) return {};
  Result<protocol::Array> array = parse_array(*words.array);
  if (!array) return array.error().context("--array {}", in_quotes(*words.array));
  *request.placement.mutable_array() = std::move(*array);
  return {};
}

Result<void> read_name(const JobWords& words, JobRequest& request) {
  request.placement.set_name(words.name.value_or(""));
  if (request.placement.name().size() > max_name_bytes)
    return make_error("--name: the limit is {} bytes", max_name_bytes);
  return {};
}

Result<void> read_input(const JobWords& words, JobRequest& request) {
  const std::string input = words.input.value_or(words.detach ? "none" : "0");
  protocol::StreamOptions& streams = *request.submission.mutable_streams();
  if (input == "none") return {};
  if (words.detach) return Error{"--stdin cannot go with --detach: a detached job has no input"};
  streams.set_input(input == "all" ? protocol::StreamOptions::INPUT_ALL : protocol::StreamOptions::INPUT_ONE_RANK);
  if (input == "all") return {};
  const Result<std::uint64_t> rank = parse_number(input, 0, max_job_ranks - 1);
  if (!rank) return make_error("--stdin: {} is not a rank, all or none", in_quotes(input));
  streams.set_input_rank(static_cast<std::uint32_t>(*rank));
  return {};
}

Result<void> read_output(const JobWords& words, JobRequest& request) {
  protocol::StreamOptions& streams = *request.submission.mutable_streams();
  streams.set_label(words.label);
  request.submission.set_detach(words.detach);
  streams.set_append(words.append);
  if (!words.output && !words.detach) {
    if (words.append) return Error{"--append needs --output or --detach"};
    describe_own_output(streams);
    return {};
  }
  const std::string pattern = words.output.value_or("mpid-%j.out");
  if (pattern.empty()) return Error{"--output: the name is empty"};
  if (pattern.starts_with("/dev/std") || pattern.starts_with("/dev/fd/") || pattern.starts_with("/proc/self/")) {
    return make_error("--output: {} would mean another process's descriptor; redirect instead", in_quotes(pattern));
  }
  if (const Result<std::string> example = expand_output_pattern(pattern, "", 0); !example)
    return example.error().context("--output");
  if (!words.array && (pattern_has(pattern, 'a') || pattern_has(pattern, 'A')))
    return Error{"--output: %a and %A need --array"};
  if (words.array && !words.append && !pattern_has(pattern, 'a') && !pattern_has(pattern, 'j') &&
      pattern != "/dev/null")
    return Error{"--output: the tasks would empty each other's file; put %a into its name, or add --append"};
  const Result<std::string> absolute = absolute_pattern(pattern);
  if (!absolute) return absolute.error();
  streams.set_output_pattern(*absolute);
  request.placement.set_output(*absolute);
  streams.set_merged(true);
  return {};
}

Result<std::string> read_report_name(const JobWords& words, const std::string& pattern) {
  if (pattern.empty() || pattern == "-" || pattern.ends_with('/')) return Error{"it needs the name of a file"};
  if (const Result<std::string> example = expand_output_pattern(pattern, "", 0); !example) return example.error();
  if (pattern_has(pattern, 'r')) return Error{"one file has all ranks, so %r has no meaning"};
  if (words.array && !pattern_has(pattern, 'a') && !pattern_has(pattern, 'j'))
    return Error{"the tasks would overwrite each other's file; put %a into its name"};
  return absolute_pattern(pattern);
}

Result<void> read_watching(const JobWords& words, JobRequest& request) {
  if (!words.check && !words.profile && !words.trace) return {};
  protocol::WatchOptions& watch = *request.submission.mutable_watch();
  watch.set_check(words.check);
  if (words.profile) {
    const std::string name = lowercase(*words.profile);
    if (name != "-" && !name.ends_with(".html") && !name.ends_with(".htm") && !name.ends_with(".json"))
      return make_error("--profile: {} is not NAME.html, NAME.json or -", in_quotes(*words.profile));
    const Result<std::string> profile = name == "-" ? name : read_report_name(words, *words.profile);
    if (!profile) return profile.error().context("--profile");
    watch.set_profile(*profile);
  }
  if (!words.trace) return {};
  const Result<std::string> trace = read_report_name(words, *words.trace);
  if (!trace) return trace.error().context("--trace");
  if (*trace == watch.profile()) return Error{"--profile and --trace name the same file"};
  watch.set_trace(*trace);
  return {};
}

Result<void> read_settings(const JobWords& words, JobRequest& request) {
  const Result<std::vector<SettingValue>> values = user_job_values(words.settings);
  if (!values) return values.error();
  add_settings(*values, *request.submission.mutable_settings());
  *request.placement.mutable_settings() = request.submission.settings();
  return {};
}

}  // namespace

// PBS writes one line for each core, which on a large cluster would not fit into a request. Two bare entries show that
// the list repeats names, and a third has the count of the rest.
Hosts compressed(const std::vector<HostEntry>& entries) {
  std::vector<HostEntry> hosts;
  const HostEntry* previous = nullptr;
  std::uint32_t repeats = 0;
  for (const HostEntry& entry : entries) {
    const bool is_bare = entry.slots == 0 && !entry.name.starts_with('@');
    repeats = is_bare && previous != nullptr && entry == *previous ? repeats + 1 : 0;
    previous = &entry;
    if (repeats <= 2) hosts.push_back(entry);
    if (repeats >= 2) hosts.back().slots = repeats - 1;
  }
  return hosts_of(hosts);
}

Result<JobRequest> make_request(const JobWords& words) {
  JobRequest request;
  request.submission.set_version(protocol::version);
  for (const auto read : {read_programs, read_hosts, read_excluded, read_layout, read_limits, read_warning, read_order,
                          read_name, read_input, read_output, read_watching, read_settings}) {
    if (const Result<void> step = read(words, request); !step) return step.error();
  }
  *request.submission.mutable_inheritance() = own_inheritance();
  request.submission.set_awaits_debugger(is_being_debugged() && !words.detach);
  if (!words.detach) return request;
  // These describe the job that we run in, which the new one outlives.
  auto& environment = *request.submission.mutable_inheritance()->mutable_environment();
  const auto is_of_outer_job = [](const std::string& entry) {
    return entry.starts_with("MPID_DEADLINE=") || entry.starts_with("MPID_ARRAY=") ||
           entry.starts_with("MPID_ARRAY_INDEX=");
  };
  environment.erase(std::remove_if(environment.begin(), environment.end(), is_of_outer_job), environment.end());
  return request;
}

// A singleton that spawns is treated like mpiexec.
void describe_caller(const JobWords& words, protocol::Submit& placement) {
  const bool wants_children = words.from_mpiexec || std::getenv(wire::parent_port_variable) != nullptr;
  const char* outer_job = std::getenv("MPID_JOB");
  if (outer_job != nullptr && !words.detach) placement.set_outer_job(outer_job);
  protocol::Confinement& confinement = *placement.mutable_confinement() = own_confinement();
  // A rank's own CPU binding does not limit the jobs that it submits.
  if (outer_job == nullptr || words.from_mpiexec) {
    const CpuList cpus = allowed_cpus();
    confinement.mutable_cpus()->Add(cpus.begin(), cpus.end());
  }
  if (!wants_children) return;
  for (std::string& fact : surroundings_of(0)) placement.add_surroundings(std::move(fact));
}

}  // namespace mpid
