#include "mpictl/mpiexec/parameters.hpp"

#include <unistd.h>

#include <array>
#include <utility>

#include "mpictl/mpiexec/flags.hpp"
#include "mpictl/mpiexec/word_files.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

struct Synonym {
  std::string_view keys;
  std::string_view flag;
  bool is_switch = false;
};

constexpr auto synonyms = std::to_array<Synonym>({
    {"rmaps_base_mapping_policy rmaps_default_mapping_policy", "-map-by"},
    {"rmaps_base_ranking_policy rmaps_default_ranking_policy", "-rank-by"},
    {"hwloc_base_binding_policy hwloc_default_binding_policy", "-bind-to"},
    {"hwloc_base_cpu_set hwloc_base_cpu_list hwloc_base_slot_list hwloc_default_cpu_list", "-cpu-set"},
    {"rmaps_base_cpus_per_proc rmaps_base_cpus_per_rank", "-cpus-per-rank"},
    {"rmaps_base_n_pernode rmaps_ppr_n_pernode", "-npernode"},
    {"rmaps_base_n_persocket rmaps_ppr_n_persocket", "-npersocket"},
    {"rmaps_base_pattern rmaps_ppr_pattern", "-ppr"},
    {"rmaps_rank_file_path orte_rankfile", "-rankfile"},
    {"orte_default_hostfile prte_default_hostfile", "-default-hostfile"},
    {"rmaps_base_pernode rmaps_ppr_pernode", "-pernode", true},
    {"rmaps_base_bynode", "-bynode", true},
    {"rmaps_base_byslot", "-byslot", true},
    {"rmaps_base_bycore", "-bycore", true},
    {"rmaps_base_oversubscribe", "-oversubscribe", true},
    {"rmaps_base_no_oversubscribe", "-nooversubscribe", true},
    {"rmaps_base_no_schedule_local", "-nolocal", true},
    {"rmaps_base_display_map hwloc_base_report_bindings ras_base_display_alloc", "-display-map", true},
    {"hwloc_base_use_hwthreads_as_cpus", "-use-hwthread-cpus", true},
    {"hwloc_base_bind_to_core mpi_paffinity_alone", "-bind-to-core", true},
    {"hwloc_base_bind_to_socket", "-bind-to-socket", true},
    {"mpi_ft_enable", "-enable-recovery", true},
    {"orte_tag_output", "-tag-output", true},
    {"orte_timestamp_output", "-timestamp-output", true},
});

bool is_on(const std::string& value) {
  return !is_one_of(lowercase(value), {"", "0", "false", "f", "no", "n", "disabled"});
}

Result<void> apply(std::vector<std::string> words, Translation& translation) {
  const Result<Arguments> rest = read_flags(words, translation);
  if (!rest) return rest.error();
  if (!rest->empty()) return make_error("{} is not a flag", in_quotes(rest->front()));
  return {};
}

// Returns whether the parameter is the launcher's.
Result<bool> apply_as_flag(std::string_view key, const std::string& value, Translation& translation) {
  for (const Synonym& synonym : synonyms) {
    if (std::ranges::count(split(synonym.keys, " "), key) == 0) continue;
    if (synonym.is_switch ? !is_on(value) : value.empty()) return true;
    std::vector<std::string> words{std::string{synonym.flag}};
    if (!synonym.is_switch) words.push_back(value);
    const Result<void> applied = apply(std::move(words), translation);
    return applied ? Result<bool>{true} : applied.error();
  }
  if (key == "rmaps" && value == "seq") translation.map_by = value;
  if (key == "rmaps_rank_file_physical") translation.rankfile_is_physical = is_on(value);
  const bool is_understood =
      is_one_of(key, {"rmaps_rank_file_physical", "rmaps_base_inherit", "rmaps_default_inherit"}) ||
      (key == "rmaps" && value != "mindist") || key.ends_with("_verbose") || key.ends_with("_priority");
  if (key.starts_with("rmaps") && !is_understood) return Error{"mpid cannot map ranks that way"};
  return key.starts_with("rmaps");
}

std::string_view transport_of(std::string_view component) {
  if (is_one_of(component, {"vader", "sm", "smcuda"})) return "shm";
  if (is_one_of(component, {"openib", "uct"})) return "verbs";
  return is_one_of(component, {"ofi", "tcp"}) ? component : "";
}

}  // namespace

Result<void> take_parameter(std::string_view prefix, const std::string& key, const std::string& value,
                            Translation& translation) {
  const Result<bool> is_launchers = apply_as_flag(key, value, translation);
  if (!is_launchers) return is_launchers.error().context("{}", printable(key));
  if (*is_launchers) return {};
  if (key == "btl") translation.btl = value;
  if (key == "pml") translation.pml = value;
  if (key == "btl_tcp_if_include") translation.networks = value;
  if (key.ends_with("_ofi_provider_include") && !value.empty())
    translation.job.settings.push_back("ofi_provider=" + value.substr(0, value.find(',')));
  if (key == "odls_base_sigkill_timeout") translation.job.settings.push_back("grace=" + value);
  if (key.starts_with("btl_") && key.ends_with("_eager_limit") && !key.ends_with("_rndv_eager_limit"))
    translation.job.settings.push_back("eager_limit=" + value);
  for (const std::string_view entry : split(key == "mca_base_env_list" ? value : std::string_view{}, ";")) {
    if (entry.find('=') != std::string_view::npos) translation.job.environment.emplace_back(entry);
  }
  translation.job.environment.push_back(fmt::format("{}{}={}", prefix, key, value));
  return {};
}

Result<void> read_tune_files(const std::string& paths, Translation& translation) {
  if (std::exchange(translation.reads_tune_file, true)) return Error{"such a file cannot name another"};
  for (const std::string_view path : split(paths, ",:")) {
    const Result<std::vector<WordLine>> lines = read_word_file(std::string{path});
    if (!lines) return lines.error();
    for (const auto& [place, words] : *lines) {
      const std::string text = join(words, " ");
      const std::size_t equals = text.find('=');
      const Result<void> taken = text.starts_with('-') || equals == std::string::npos
                                     ? apply(words, translation)
                                     : take_parameter("OMPI_MCA_", std::string{trimmed(text.substr(0, equals))},
                                                      std::string{trimmed(text.substr(equals + 1))}, translation);
      if (!taken) return taken.error().context("{}", place);
    }
  }
  translation.reads_tune_file = false;
  return {};
}

Result<void> read_parameter_variables(Translation& translation) {
  constexpr std::size_t prefix_length = std::string_view{"OMPI_MCA_"}.size();
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view entry = *variable;
    const std::size_t equals = entry.find('=');
    if ((!entry.starts_with("OMPI_MCA_") && !entry.starts_with("PRTE_MCA_")) || equals == std::string_view::npos)
      continue;
    const Result<bool> applied = apply_as_flag(entry.substr(prefix_length, equals - prefix_length),
                                               std::string{entry.substr(equals + 1)}, translation);
    if (!applied) return applied.error().context("{}", printable(entry.substr(0, equals)));
  }
  return {};
}

// "self,vader,tcp" names the BTLs to use, and "^tcp" those to avoid. They carry messages only under the PML ob1. So
// "^openib", with which scripts silence a warning, leaves RDMA on unless they ask for that PML too.
void choose_transports(Translation& translation) {
  const std::string pml = translation.pml.value_or("");
  const bool uses_btls = pml == "ob1" || pml.starts_with('^');
  if (!translation.btl || (!uses_btls && !pml.empty())) return;
  const bool excludes = translation.btl->starts_with('^');
  const std::vector<std::string_view> components = split(*translation.btl, "^, ");
  std::vector<std::string> transports;
  const auto is_fabric = [](std::string_view transport) { return is_one_of(transport, {"verbs", "ofi"}); };
  for (const std::string_view transport : {"shm", "verbs", "ofi", "tcp"}) {
    const bool is_named = std::ranges::count(components, transport, transport_of) > 0;
    if (is_named != excludes || (excludes && !uses_btls && is_fabric(transport))) transports.emplace_back(transport);
  }
  const bool says_nothing = transports.empty() || (excludes && std::ranges::all_of(transports, is_fabric));
  if (says_nothing || transports.size() == 4) return;
  translation.job.settings.insert(translation.job.settings.begin(), "transports=" + join(transports, ","));
}

}  // namespace mpid
