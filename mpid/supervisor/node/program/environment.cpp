#include "mpid/supervisor/node/program/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "mpid/base/rank_wire.hpp"
#include "mpid/base/text.hpp"
#include "mpid/placement/gpus.hpp"
#include "mpid/supervisor/node/program/stand_ins.hpp"

namespace mpid {
namespace {

constexpr std::array rank_names{wire::rank_variable, "OMPI_COMM_WORLD_RANK", "PMI_RANK"};
constexpr std::array size_names{"MPID_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE"};
constexpr std::array local_rank_names{"MPID_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_NODE_RANK",
                                      "MPI_LOCALRANKID"};
constexpr std::array local_size_names{"MPID_LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"};
constexpr const char* slurm_rank_name = "SLURM_PROCID";
constexpr const char* slurm_local_rank_name = "SLURM_LOCALID";
constexpr std::array other_names{
    wire::supervisor_variable, wire::world_variable, wire::parent_port_variable, "MPID_JOB", "MPID_NODE",
    "MPID_SESSION_DIR"};

std::string_view name_of(std::string_view entry) { return entry.substr(0, entry.find('=')); }

// Such a variable comes from an outer job, whose launcher may be ours or another.
bool is_identity(std::string_view entry) {
  const std::string_view name = name_of(entry);
  const auto among = [name](const auto& names) { return std::find(names.begin(), names.end(), name) != names.end(); };
  return among(rank_names) || among(size_names) || among(local_rank_names) || among(local_size_names) ||
         among(other_names) || name.starts_with("PMI_") ||
         (name.starts_with("PMIX_") && !name.starts_with("PMIX_MCA_"));
}

// Removes the Open MPI variables that an outer job of ours has set to its own session directory.
void forget_outer_session(Environment& environment) {
  const std::string outer = fmt::format("={}", environment.get("MPID_SESSION_DIR").value_or(""));
  std::erase_if(environment.entries, [&](const std::string& entry) {
    return outer.size() > 1 && entry.starts_with("OMPI_MCA_") && entry.ends_with(outer);
  });
}

Environment own_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) environment.entries.emplace_back(*entry);
  return environment;
}

// What a login by ssh would have set stays, as under Hydra.
void keep_only_inherited(const protocol::Program& program, Environment& environment) {
  constexpr std::array<std::string_view, 8> of_login{"HOME", "LANG",  "LOGNAME", "PATH",
                                                     "PWD",  "SHELL", "TMPDIR",  "USER"};
  std::erase_if(environment.entries, [&](const std::string& entry) {
    const std::string_view name = name_of(entry);
    return std::ranges::count(of_login, name) == 0 && std::ranges::count(program.inherited(), name) == 0 &&
           !name.starts_with("SLURM_") && !name.starts_with("SLINGSHOT_") && !name.ends_with("_VISIBLE_DEVICES");
  });
}

void describe_this_node(const protocol::Assignment& assignment, Environment& environment) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  if (environment.get("HOSTNAME") && ::gethostname(host.data(), host.size()) == 0)
    environment.set("HOSTNAME", host.data());
  const std::string folder{environment.get("TMPDIR").value_or("")};
  if (folder.starts_with('/') && ::access(folder.c_str(), X_OK) < 0)
    environment.set("TMPDIR", assignment.session_directory());
  // It belongs to a login, which the user may not have here.
  const std::string runtime{environment.get("XDG_RUNTIME_DIR").value_or("/")};
  if (::access(runtime.c_str(), X_OK) < 0) environment.unset("XDG_RUNTIME_DIR");
}

// A job that has asked for none sees those that are not dedicated, unless its user has chosen.
void describe_gpus(const protocol::GpuGrant& grant, Environment& environment) {
  if (grant.per_rank() > 0) {
    environment.unset(visible_gpus_variable);
  } else if (environment.get(visible_gpus_variable)) {
    return;
  } else {
    const std::vector<protocol::GpuGrant::Gpu> gpus{grant.gpus().begin(), grant.gpus().end()};
    environment.set(visible_gpus_variable, gpu_names(gpus));
  }
  if (grant.in_bus_order()) environment.set("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
}

}  // namespace

std::optional<std::string_view> Environment::get(std::string_view name) const {
  for (const std::string_view entry : entries) {
    if (entry.size() > name.size() && name_of(entry) == name) return entry.substr(name.size() + 1);
  }
  return std::nullopt;
}

void Environment::set(std::string_view name, std::string_view value) { put(fmt::format("{}={}", name, value)); }

void Environment::put(const std::string& entry) {
  unset(name_of(entry));
  entries.push_back(entry);
}

void Environment::unset(std::string_view name) {
  std::erase_if(entries, [name](const std::string& entry) { return name_of(entry) == name; });
}

Environment program_environment(const protocol::Assignment& assignment, const protocol::Inheritance& inheritance,
                                const protocol::Program& program) {
  Environment environment = assignment.slurm().is_in_step()
                                ? own_environment()
                                : Environment{{inheritance.environment().begin(), inheritance.environment().end()}};
  if (assignment.has_slurm()) {
    for (const char* name : {slurm_rank_name, slurm_local_rank_name}) environment.unset(name);
  }
  if (program.inherits_little()) keep_only_inherited(program, environment);
  if (environment.get("PWD")) environment.set("PWD", program.directory());
  describe_this_node(assignment, environment);
  for (const std::string& entry : program.environment()) environment.put(entry);
  if (assignment.has_gpus()) describe_gpus(assignment.gpus(), environment);
  forget_outer_session(environment);
  withdraw_stand_ins(environment);
  std::erase_if(environment.entries, is_identity);
  return environment;
}

void ask_for_prompt_output(Environment& environment) {
  if (!environment.get("PYTHONUNBUFFERED")) environment.set("PYTHONUNBUFFERED", "1");
}

void ask_for_tracebacks(Environment& environment) {
  if (!environment.get("PYTHONFAULTHANDLER")) environment.set("PYTHONFAULTHANDLER", "1");
}

std::vector<std::string> identity_variables(const JobContext& job, const std::string& supervisor_socket,
                                            const LocalWorld& world, std::size_t local_rank) {
  std::vector<std::string> entries;
  const auto add = [&](const char* name, const auto& value) { entries.push_back(fmt::format("{}={}", name, value)); };
  add("MPID_JOB", job.assignment.job());
  add("MPID_NODE", job.assignment.node());
  add("MPID_SESSION_DIR", job.assignment.session_directory());
  add(wire::supervisor_variable, supervisor_socket);
  add(wire::world_variable, world.plan.id());
  for (const char* name : rank_names) add(name, world.ranks[local_rank]);
  for (const char* name : size_names) add(name, world.size());
  for (const char* name : local_rank_names) add(name, local_rank);
  for (const char* name : local_size_names) add(name, world.ranks.size());
  if (world.gpus.per_rank() > 0) add(visible_gpus_variable, gpu_names(gpus_of_rank(world.gpus, local_rank)));
  if (job.assignment.has_slurm()) {
    add(slurm_rank_name, world.ranks[local_rank]);
    add(slurm_local_rank_name, local_rank);
  }
  return entries;
}

}  // namespace mpid
