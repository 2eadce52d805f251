#include "mpid/supervisor/common/mpi_names.hpp"

#include <cxxabi.h>
#include <strings.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "mpid/base/mpi_sonames.hpp"

namespace mpid {
namespace {

using protocol::MpiNeeds;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

}  // namespace

Abi abi_of_library(const std::string& path) {
  if (const MpiSoname* soname = find_mpi_soname(path.c_str())) {
    if (soname->abi == MpiAbi::standard) return MpiNeeds::STANDARD;
    return soname->abi == MpiAbi::open_mpi ? MpiNeeds::OPEN_MPI : MpiNeeds::MPICH;
  }
  const std::string_view name = file_name_in(path.c_str());
  const std::string_view stem = name.substr(0, name.find(".so"));
  if (is_one_of(stem, {"libmpi_cxx", "libmpi_mpifh", "libmpi_usempi", "libmpi_usempi_ignore_tkr", "libmpi_usempif08",
                       "libmpi_java", "libopen-pal", "libopen-rte", "liboshmem"})) {
    return MpiNeeds::OPEN_MPI;
  }
  if (is_one_of(stem, {"libmpich", "libmpichfort", "libmpichf90", "libmpifort"})) return MpiNeeds::MPICH;
  return MpiNeeds::NONE;
}

const char* name_of(Abi abi) {
  switch (abi) {
    case MpiNeeds::STANDARD:
      return "the standard ABI";
    case MpiNeeds::OPEN_MPI:
      return "Open MPI";
    case MpiNeeds::MPICH:
      return "MPICH";
    default:
      return "an MPI of its own";
  }
}

bool is_mpi_symbol(std::string_view name) {
  const auto starts_with_one_of = [&](std::initializer_list<std::string_view> starts) {
    return std::any_of(starts.begin(), starts.end(), [&](std::string_view start) {
      return name.size() >= start.size() && ::strncasecmp(name.data(), start.data(), start.size()) == 0;
    });
  };
  if (name.starts_with("_Z")) return name.substr(0, 12).find("3MPI") != std::string_view::npos;
  if (name.starts_with("__")) name.remove_prefix(2);  // gfortran's, for what is in a module
  return starts_with_one_of({"mpi", "pmpi", "qmpi", "ompi", "opal_", "orte_", "mca_"});
}

std::string demangled_symbol(const std::string& name) {
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> demangled{
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free};
  return demangled ? demangled.get() : name;
}

}  // namespace mpid
