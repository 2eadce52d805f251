#include "mpid/supervisor/node/program/stand_ins.hpp"

#include <algorithm>

#include "mpid/base/build_info.hpp"
#include "mpid/base/mpi_sonames.hpp"
#include "mpid/base/text.hpp"
#include "mpid/supervisor/common/mpi_needs.hpp"

namespace mpid {
namespace {

// Each library fails on a value that it cannot use. Open MPI's versions 4 and 5 need a variable each.
constexpr std::array open_mpi_tripwires{"OMPI_MCA_schizo", "OMPI_MCA_pml"};
constexpr const char* mpich_tripwire = "PMI_PORT";
constexpr std::uint64_t spare_thread_local_bytes = 8192;  // for libraries that we have not seen, such as jemalloc

std::string find_stand_in_folder() {
  const std::string path = own_executable();
  const std::size_t prefix_length = path.rfind(fmt::format("/{}/", build_info::libexec_dir));
  if (prefix_length == std::string::npos) return {};
  return fmt::format("{}/{}", path.substr(0, prefix_length), build_info::foreign_lib_dir);
}

std::string redirector_path() { return stand_in_folder() + '/' + redirector_name; }

// It has only libmpi.so.
std::string folder_of(protocol::MpiNeeds::Abi abi) {
  return stand_in_folder() + (abi == protocol::MpiNeeds::MPICH ? "/mpich" : "/openmpi");
}

std::string folder_without_classes() { return stand_in_folder() + "/no-classes"; }

void put_first(Environment& environment, std::string_view list, std::string_view item) {
  const std::string_view others = environment.get(list).value_or("");
  environment.set(list, others.empty() ? std::string{item} : fmt::format("{}:{}", item, others));
}

void take_out(Environment& environment, std::string_view list, std::string_view item) {
  std::string items = fmt::format(":{}:", environment.get(list).value_or(""));
  const std::size_t at = items.find(fmt::format(":{}:", item));
  if (at == std::string::npos) return;
  items.erase(at, item.size() + 1);
  items.size() > 2 ? environment.set(list, items.substr(1, items.size() - 2)) : environment.unset(list);
}

// With LD_AUDIT, glibc lays out thread-local storage before it has seen the program's libraries. Those that need static
// TLS must then fit into a reserve. The user's own value for that tunable comes later in the list, and so wins.
void redirect(const Inspection& program, Environment& environment) {
  put_first(environment, "LD_AUDIT", redirector_path());
  put_first(environment, "GLIBC_TUNABLES",
            fmt::format("glibc.rtld.optional_static_tls={}", program.thread_local_bytes + spare_thread_local_bytes));
}

}  // namespace

const std::string& stand_in_folder() {
  static const std::string folder = find_stand_in_folder();
  return folder;
}

void offer_stand_ins(const Inspection& program, MpiChoice setting, std::uint32_t world_size, Environment& environment) {
  if (stand_in_folder().empty()) return;
  if (program.lacks_mpich_classes) put_first(environment, "LD_LIBRARY_PATH", folder_without_classes());
  if (program.by_name == protocol::MpiNeeds::OPEN_MPI || program.by_name == protocol::MpiNeeds::MPICH)
    put_first(environment, "LD_LIBRARY_PATH", folder_of(program.by_name));
  put_first(environment, "LD_LIBRARY_PATH", stand_in_folder());
  const protocol::MpiNeeds::Abi abi = program.needs.abi();
  const bool unforeseeable = abi == protocol::MpiNeeds::NONE || abi == protocol::MpiNeeds::BUILT_IN;
  if (program.escapes_search_path || (unforeseeable && setting == MpiChoice::mpid)) redirect(program, environment);
  if (!unforeseeable || world_size == 1) return;
  trip_open_mpi(environment);
  environment.set(mpich_tripwire, tripwire_text);
}

void trip_open_mpi(Environment& environment) {
  for (const char* name : open_mpi_tripwires) environment.set(name, tripwire_text);
}

void withdraw_stand_ins(Environment& environment) {
  std::erase_if(environment.entries, [](const std::string& entry) { return entry.ends_with(tripwire_text); });
  if (stand_in_folder().empty()) return;
  for (const std::string& folder : {stand_in_folder(), folder_of(protocol::MpiNeeds::OPEN_MPI),
                                    folder_of(protocol::MpiNeeds::MPICH), folder_without_classes()})
    take_out(environment, "LD_LIBRARY_PATH", folder);
  const std::string_view tunables = environment.get("GLIBC_TUNABLES").value_or("");
  if (environment.get("LD_AUDIT").value_or("").starts_with(redirector_path()) &&
      tunables.starts_with("glibc.rtld.optional_static_tls=")) {
    take_out(environment, "GLIBC_TUNABLES", std::string{tunables.substr(0, tunables.find(':'))});
  }
  take_out(environment, "LD_AUDIT", redirector_path());
}

}  // namespace mpid
