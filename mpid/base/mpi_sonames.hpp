// The sonames of MPIs' libraries, which our libraries also have. This header needs no library at run time.
#pragma once

#include <array>
#include <cstdint>

namespace mpid {

enum class MpiAbi : std::uint8_t { standard, open_mpi, mpich };

struct MpiSoname {
  const char* name;
  MpiAbi abi;
  bool is_core;  // it has the C functions, and the others of its ABI build on it
};

inline constexpr auto mpi_sonames = std::to_array<MpiSoname>({
    {"libmpi_abi.so.1", MpiAbi::standard, true},
    {"libmpi.so.40", MpiAbi::open_mpi, true},
    {"libmpi_cxx.so.40", MpiAbi::open_mpi, false},
    {"libmpi_mpifh.so.40", MpiAbi::open_mpi, false},
    {"libmpi_usempi_ignore_tkr.so.40", MpiAbi::open_mpi, false},
    {"libmpi_usempif08.so.40", MpiAbi::open_mpi, false},
    {"libmpi.so.12", MpiAbi::mpich, true},
    {"libmpich.so.12", MpiAbi::mpich, true},
    {"libmpifort.so.12", MpiAbi::mpich, false},
    {"libmpichfort.so.12", MpiAbi::mpich, false},
});

// Installed beside those libraries. As LD_AUDIT, it makes the loader choose them whatever a program's search path is.
inline constexpr const char* redirector_name = "libmpid_redirect.so";

constexpr const char* file_name_in(const char* path) {
  const char* name = path;
  for (; *path != '\0'; ++path) {
    if (*path == '/') name = path + 1;
  }
  return name;
}

// The entry for the file that `path` names, if it has one.
constexpr const MpiSoname* find_mpi_soname(const char* path) {
  const char* name = file_name_in(path);
  for (const MpiSoname& soname : mpi_sonames) {
    int at = 0;
    while (name[at] != '\0' && name[at] == soname.name[at]) ++at;
    if (name[at] == soname.name[at]) return &soname;
  }
  return nullptr;
}

}  // namespace mpid
