// CLI11 cannot read these flags: their long names take one dash, and some take two values.
#include "mpictl/mpiexec/flags.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "mpictl/mpiexec/policies.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

using Apply = Result<void> (*)(Arguments values, Translation& translation);

struct Flag {
  std::string_view names;
  std::string_view values;  // a placeholder for each
  std::string_view help;
  Apply apply;
};

template <std::optional<std::string> JobWords::* member>
Result<void> store(Arguments values, Translation& translation) {
  translation.job.*member = values[0];
  return {};
}

template <bool JobWords::* member>
Result<void> turn_on(Arguments /*values*/, Translation& translation) {
  translation.job.*member = true;
  return {};
}

template <bool Translation::* member>
Result<void> ask_for(Arguments /*values*/, Translation& translation) {
  translation.*member = true;
  return {};
}

Result<void> already_so(Arguments /*values*/, Translation& /*translation*/) { return {}; }

Result<void> set_ranks(Arguments values, Translation& translation) {
  translation.program().ranks = values[0];
  return {};
}

Result<void> add_hosts(Arguments values, Translation& translation) {
  if (values[0].empty()) return Error{"-host: the list is empty"};
  std::string& hosts = translation.hosts_of_program.back();
  hosts += (hosts.empty() ? "" : ",") + values[0];
  return {};
}

Result<void> one_per_node(Arguments /*values*/, Translation& translation) {
  translation.job.per_node.emplace("1");
  return {};
}

Result<void> set_directory(Arguments values, Translation& translation) {
  translation.program().directory = values[0];
  return {};
}

// A name without a value needs nothing, since the whole environment is passed on anyway.
Result<void> export_variable(Arguments values, Translation& translation) {
  const std::string& entry = values[0];
  if (entry.find('=') != std::string::npos) {
    (translation.job.programs.size() == 1 ? translation.job.environment : translation.program().environment)
        .push_back(entry);
  } else if (!entry.ends_with('*') && std::getenv(entry.c_str()) == nullptr) {
    translation.warnings.push_back(fmt::format("-x: {} is not set", in_quotes(entry)));
  }
  return {};
}

Result<void> set_program_variable(Arguments values, Translation& translation) {
  translation.program().environment.push_back(join(values, "="));
  return {};
}

Result<void> set_job_variable(Arguments values, Translation& translation) {
  translation.job.environment.push_back(join(values, "="));
  return {};
}

Result<void> add_setting(Arguments values, Translation& translation) {
  translation.job.settings.push_back(values[0]);
  return {};
}

Result<void> bind_to(Arguments values, Translation& translation) { return translate_binding(values[0], translation); }
Result<void> map_by(Arguments values, Translation& translation) { return translate_mapping(values[0], translation); }

Result<void> set_parameter(Arguments values, Translation& translation) {
  return translate_parameter(values[0], values[1], translation);
}

constexpr auto flags = std::to_array<Flag>({
    {"n np c", "N", "Ranks; default: 1, or one per slot of the hosts", set_ranks},
    {"host hosts H", "LIST", "Such as n1,n2:4", add_hosts},
    {"hostfile machinefile f", "FILE", "In the form of Open MPI, Hydra or PBS", store<&JobWords::hostfile>},
    {"ppn npernode N perhost", "N", "Ranks on each node", store<&JobWords::per_node>},
    {"pernode", "", "One rank on each node", one_per_node},
    {"map-by", "POLICY", "slot, core, node or ppr:N:node, each with an optional :PE=N", map_by},
    {"bynode rr", "", "Deal ranks round the nodes", turn_on<&JobWords::cyclic>},
    {"bind-to", "POLICY", "core, numa or none", bind_to},
    {"cpus-per-rank cpus-per-proc", "N", "Cores for each rank", store<&JobWords::cores_per_rank>},
    {"report-bindings", "", "Print the CPUs of each rank", turn_on<&JobWords::report_bindings>},
    {"wdir wd", "DIR", "This program's working directory", set_directory},
    {"x", "NAME[=VALUE]", "Set a variable; all of yours are passed on anyway", export_variable},
    {"env", "NAME VALUE", "Set a variable for this program", set_program_variable},
    {"genv", "NAME VALUE", "Set a variable for all programs", set_job_variable},
    {"l tag-output prepend-rank", "", "Start each line of output with [RANK]", turn_on<&JobWords::label>},
    {"stdin", "RANK|all|none", "Who reads standard input; default: 0", store<&JobWords::input>},
    {"timeout", "SECONDS", "End the job after this long; default: MPIEXEC_TIMEOUT", store<&JobWords::timeout>},
    {"mca gmca", "KEY VALUE", "Translated if mpid has the setting, else ignored with a warning", set_parameter},
    {"set", "KEY=VALUE", "A job setting of mpid's", add_setting},
    {"no-daemon", "", "Run on this machine, as a child of the caller", turn_on<&JobWords::no_daemon>},
    {"oversubscribe allow-run-as-root envall genvall q quiet", "", "Always so", already_so},
    {"version V", "", "Print the version", ask_for<&Translation::wants_version>},
    {"help h", "", "Print this help", ask_for<&Translation::wants_help>},
});

Result<const Flag*> find_flag(std::string_view name, const std::string& word) {
  std::vector<std::string_view> known;
  for (const Flag& flag : flags) {
    const std::vector<std::string_view> names = split(flag.names, " ");
    if (std::find(names.begin(), names.end(), name) != names.end()) return &flag;
    known.insert(known.end(), names.begin(), names.end());
  }
  return make_error("mpiexec has no flag {}{}", in_quotes(word), suggestion(name, known));
}

}  // namespace

Result<Arguments> read_flag(Arguments arguments, Translation& translation) {
  const std::string& word = arguments[0];
  const std::size_t equals = word.find('=');
  const std::string_view dashed = std::string_view{word}.substr(0, equals);
  const Result<const Flag*> flag = find_flag(dashed.substr(dashed.starts_with("--") ? 2 : 1), word);
  if (!flag) return flag.error();

  const std::size_t wanted = split((*flag)->values, " ").size();
  std::vector<std::string> values;
  if (equals != std::string::npos) values.push_back(word.substr(equals + 1));
  if (values.size() > wanted) return make_error("{} takes no value", dashed);
  const auto complete = [&] {
    const bool joined = (*flag)->values == "NAME VALUE" && !values.empty() && values[0].find('=') != std::string::npos;
    return joined || values.size() == wanted;
  };
  for (arguments = arguments.subspan(1); !complete(); arguments = arguments.subspan(1)) {
    if (arguments.empty()) return make_error("{} needs {}", dashed, (*flag)->values);
    values.push_back(arguments[0]);
  }
  if (const Result<void> applied = (*flag)->apply(values, translation); !applied) return applied.error();
  return arguments;
}

std::string describe_flags() {
  constexpr std::size_t column = 28;
  std::string text;
  for (const Flag& flag : flags) {
    std::string left;
    for (const std::string_view name : split(flag.names, " "))
      left += fmt::format("{}-{}", left.empty() ? "  " : ",", name);
    if (!flag.values.empty()) left += fmt::format(" {}", flag.values);
    left += left.size() + 2 > column ? '\n' + std::string(column, ' ') : std::string(column - left.size(), ' ');
    text += fmt::format("{}{}\n", left, flag.help);
  }
  return text;
}

}  // namespace mpid
