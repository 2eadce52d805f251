#include "mpid/supervisor/node/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "mpid/base/build_info.hpp"
#include "mpid/base/rank_wire.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

constexpr std::array rank_names{wire::rank_variable, "OMPI_COMM_WORLD_RANK", "PMI_RANK"};
constexpr std::array size_names{"MPID_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE"};
constexpr std::array local_rank_names{"MPID_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_NODE_RANK",
                                      "MPI_LOCALRANKID"};
constexpr std::array local_size_names{"MPID_LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"};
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

// The folder of the libraries that stand in for other MPIs, in the tree that this program belongs to.
std::string foreign_library_folder() {
  std::string path(PATH_MAX, '\0');
  path.resize(static_cast<std::size_t>(std::max<ssize_t>(::readlink("/proc/self/exe", path.data(), path.size()), 0)));
  const std::size_t prefix_length = path.rfind(fmt::format("/{}/", build_info::libexec_dir));
  if (prefix_length == std::string::npos) return {};
  return fmt::format("{}/{}", path.substr(0, prefix_length), build_info::foreign_lib_dir);
}

void offer_our_libraries(Environment& environment) {
  static const std::string folder = foreign_library_folder();
  const std::string_view others = environment.get("LD_LIBRARY_PATH").value_or("");
  if (folder.empty() || others.substr(0, others.find(':')) == folder) return;
  environment.set("LD_LIBRARY_PATH", others.empty() ? folder : fmt::format("{}:{}", folder, others));
}

void describe_this_node(const protocol::Assignment& assignment, Environment& environment) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  if (environment.get("HOSTNAME") && ::gethostname(host.data(), host.size()) == 0)
    environment.set("HOSTNAME", host.data());
  const std::string folder{environment.get("TMPDIR").value_or("")};
  if (folder.starts_with('/') && ::access(folder.c_str(), X_OK) < 0)
    environment.set("TMPDIR", assignment.session_directory());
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
  std::erase_if(entries, [name = name_of(entry)](const std::string& other) { return name_of(other) == name; });
  entries.push_back(entry);
}

Environment program_environment(const protocol::Assignment& assignment, const protocol::Inheritance& inheritance,
                                const protocol::Program& program) {
  Environment environment{{inheritance.environment().begin(), inheritance.environment().end()}};
  if (environment.get("PWD")) environment.set("PWD", program.directory());
  describe_this_node(assignment, environment);
  for (const std::string& entry : program.environment()) environment.put(entry);
  std::erase_if(environment.entries, is_identity);
  offer_our_libraries(environment);
  return environment;
}

std::vector<std::string> identity_variables(const JobContext& job, const std::string& supervisor_socket,
                                            const LocalWorld& world, std::size_t place) {
  std::vector<std::string> entries;
  const auto add = [&](const char* name, const auto& value) { entries.push_back(fmt::format("{}={}", name, value)); };
  add("MPID_JOB", job.assignment.job());
  add("MPID_NODE", job.assignment.node());
  add("MPID_SESSION_DIR", job.assignment.session_directory());
  add(wire::supervisor_variable, supervisor_socket);
  add(wire::world_variable, world.plan.id());
  for (const char* name : rank_names) add(name, world.ranks[place]);
  for (const char* name : size_names) add(name, world.size());
  for (const char* name : local_rank_names) add(name, place);
  for (const char* name : local_size_names) add(name, world.ranks.size());
  return entries;
}

}  // namespace mpid
