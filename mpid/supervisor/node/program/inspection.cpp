#include "mpid/supervisor/node/program/inspection.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "mpid/base/file.hpp"
#include "mpid/base/mpi_sonames.hpp"
#include "mpid/base/text.hpp"
#include "mpid/supervisor/common/mpi_names.hpp"
#include "mpid/supervisor/common/mpi_needs.hpp"
#include "mpid/supervisor/node/elf/loaded_files.hpp"
#include "mpid/supervisor/node/elf/loader_cache.hpp"
#include "mpid/supervisor/node/program/gpu_signs.hpp"
#include "mpid/supervisor/node/program/mentions.hpp"
#include "mpid/supervisor/node/program/stand_ins.hpp"

namespace mpid {
namespace {

using protocol::MpiNeeds;

bool is_mpi_library(const std::string& name) { return abi_of_library(name) != MpiNeeds::NONE; }

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

// MPICH's C++ classes run on our library like any other caller of MPI.
constexpr std::array mpich_class_libraries{"libmpicxx.so.12", "libmpichcxx.so.12"};

bool are_mpich_classes_installed(std::string_view library_path) {
  const Result<std::string> cache = read_file(loader_cache_path, max_loader_cache_bytes);
  return std::ranges::any_of(mpich_class_libraries, [&](const char* name) {
    const auto has_it = [&](std::string_view folder) { return exists(fmt::format("{}/{}", folder, name)); };
    return (cache && !look_up_in_loader_cache(*cache, name).empty()) ||
           std::ranges::any_of(split(library_path, ":"), has_it);
  });
}

// Most programs need no other libraries than these, and then the inspection reads one file.
LibrarySearch::Interest interest_in(const std::string& name) {
  for (const char* start :
       {"libc.so.", "libm.so.", "libdl.so.", "librt.so.", "libpthread.so.", "libutil.so.", "ld-linux", "libgcc_s.so.",
        "libstdc++.so.", "libgfortran.so.", "libquadmath.so.", "libmpid_fortran."}) {
    if (name.starts_with(start)) return LibrarySearch::Interest::none;
  }
  return is_mpi_library(name) ? LibrarySearch::Interest::itself : LibrarySearch::Interest::with_its_libraries;
}

bool is_conda_prefix_with_mpi(std::string_view prefix) {
  return exists(fmt::format("{}/conda-meta", prefix)) &&
         std::any_of(mpi_sonames.begin(), mpi_sonames.end(), [&](const MpiSoname& soname) {
           return soname.is_core && exists(fmt::format("{}/lib/{}", prefix, soname.name));
         });
}

bool lies_in_conda_prefix(std::string_view path) {
  for (std::size_t end = 0; (end = path.rfind('/')) != std::string_view::npos && end > 0;) {
    path = path.substr(0, end);
    if (is_conda_prefix_with_mpi(path)) return true;
  }
  return false;
}

// Open MPI's, where the name leads nowhere: its programs are the ones that load their own library again by name.
Abi abi_of_bare_name(std::string_view library_path) {
  std::vector<std::string_view> folders = split(library_path, ":");
  folders.insert(folders.end(), {"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64", "/usr/lib"});
  for (const std::string_view folder : folders) {
    const std::string path = fmt::format("{}/libmpi.so", folder);
    if (!exists(path)) continue;
    const std::string target = real_path(path, AT_FDCWD);
    const std::string_view name = file_name_in(target.c_str());
    if (name.starts_with("libmpi_abi.")) return MpiNeeds::STANDARD;
    return name.starts_with("libmpich.") || name.starts_with("libmpi.so.12") ? MpiNeeds::MPICH : MpiNeeds::OPEN_MPI;
  }
  return MpiNeeds::OPEN_MPI;
}

std::string stand_in_for(const std::string& name) { return stand_in_folder() + '/' + file_name_in(name.c_str()); }

class Inspector {
 public:
  Inspector(std::vector<LoadedFile> files, int directory) : files_(std::move(files)), directory_(directory) {
    for (std::size_t index = 1; index < files_.size(); ++index) {
      if (is_mpi_library(files_[index].name)) mpi_files_.push_back(&files_[index]);
    }
  }

  Result<Inspection> inspect() const {
    Inspection found;
    for (std::size_t index = 1; index < files_.size(); ++index) {
      const LoadedFile& file = files_[index];
      found.thread_local_bytes += file.elf.thread_local_bytes;
      found.lacks_mpich_classes |= file.path.empty() && std::ranges::count(mpich_class_libraries, file.name) > 0;
    }
    if (mpi_files_.empty()) {
      if (has_mpi_inside()) found.needs.set_abi(MpiNeeds::BUILT_IN);
      found.escapes_search_path = !files_.empty() && files_[0].elf.rpath;  // an rpath also applies to dlopen
      return found;
    }
    found.needs.set_abi(abi_of_library(mpi_files_[0]->name));
    found.needs.set_on_mpid(true);
    for (const LoadedFile* file : mpi_files_) {
      if (abi_of_library(file->name) != found.needs.abi())
        return make_error("it needs two MPIs: {}, and {}", describe(*mpi_files_[0]), describe(*file));
      if (is_ours(*file)) continue;
      found.needs.set_on_mpid(false);
      found.needs.set_uses_pmix(found.needs.uses_pmix() || uses_pmix(*file));
      found.escapes_search_path |= file->beats_search;
    }
    if (!found.needs.on_mpid()) found.needs.set_lacking(printable(lacking()));
    return found;
  }

  std::string gpu_library() const { return gpu_library_among(files_); }

  // Empty for a program without an MPI, or with ours.
  std::string gpu_sign() const {
    if (std::all_of(mpi_files_.begin(), mpi_files_.end(), [this](const LoadedFile* file) { return is_ours(*file); }))
      return {};
    std::string sign = gpu_library();
    for (std::size_t index = 0; sign.empty() && index < files_.size(); ++index) {
      if (!is_mpi_library(files_[index].name)) sign = gpu_code_in(files_[index], index == 0, directory_);
    }
    return sign;
  }

  bool finds_its_mpi() const {
    return std::none_of(mpi_files_.begin(), mpi_files_.end(),
                        [](const LoadedFile* file) { return file->path.empty(); });
  }

 private:
  std::string describe(const LoadedFile& file) const {
    return printable(fmt::format("{} for {}", file.name, file_name_in(files_[file.asker].name.c_str())));
  }

  bool is_ours(const LoadedFile& file) const {
    struct stat found{};
    struct stat ours{};
    return ::fstatat(directory_, file.path.c_str(), &found, 0) == 0 &&
           ::stat(stand_in_for(file.name).c_str(), &ours) == 0 && found.st_dev == ours.st_dev &&
           found.st_ino == ours.st_ino;
  }

  static bool uses_pmix(const LoadedFile& file) {
    return abi_of_library(file.name) == MpiNeeds::OPEN_MPI ||
           std::any_of(file.elf.needed.begin(), file.elf.needed.end(),
                       [](const std::string& name) { return name.starts_with("libpmix.so"); });
  }

  ElfSymbols symbols_of(const std::string& path, SymbolTable table = SymbolTable::dynamic,
                        SymbolFilter selects = is_mpi_symbol) const {
    const Fd file = open_regular_file(path, directory_);
    if (!file) return {};
    Result<ElfSymbols> symbols = read_elf_symbols(file.get(), table, selects);
    return symbols ? std::move(*symbols) : ElfSymbols{};
  }

  // A profiler or a serial stub defines MPI_Init too, but only an MPI defines PMPI_Init.
  bool has_mpi_inside() const {
    return std::any_of(files_.begin(), files_.end(), [this](const LoadedFile& file) {
      const SymbolTable table = &file == files_.data() ? SymbolTable::fullest : SymbolTable::dynamic;
      return !symbols_of(file.path, table, [](std::string_view name) { return name == "PMPI_Init"; }).defined.empty();
    });
  }

  std::string lacking() const {
    for (const LoadedFile* file : mpi_files_) {
      if (find_mpi_soname(file->name.c_str()) == nullptr) return file->name;
    }
    const std::set<std::string> imported = imported_symbols();
    const auto takes_descriptors = [](const std::string& name) { return name.find("_f08ts_") != std::string::npos; };
    if (std::ranges::any_of(imported, takes_descriptors) && !needs_gfortran()) return "the mpi_f08 of its compiler";
    if (imported.contains("_ZN3MPI10COMM_WORLDE") && abi_of_library(mpi_files_[0]->name) == MpiNeeds::OPEN_MPI &&
        !defines("_ZTVN3MPI9IntracommE")) {
      return "vtable for MPI::Intracomm";
    }
    const std::set<std::string> missing = beyond_ours(imported);
    if (missing.empty()) return {};
    // The symbol may be the program's own, so it counts only if the program's MPI defines it.
    for (const LoadedFile* file : mpi_files_) {
      const std::vector<std::string> theirs = symbols_of(file->path).defined;
      const auto found = std::find_first_of(missing.begin(), missing.end(), theirs.begin(), theirs.end());
      if (found != missing.end()) return demangled_symbol(*found);
    }
    return {};
  }

  bool defines(const std::string& symbol) const {
    return std::ranges::any_of(files_, [&](const LoadedFile& file) {
      return !is_mpi_library(file.name) && std::ranges::count(symbols_of(file.path).defined, symbol) > 0;
    });
  }

  bool needs_gfortran() const {
    return std::ranges::any_of(files_, [](const LoadedFile& file) {
      const auto is_runtime = [](const std::string& name) { return name.starts_with("libgfortran"); };
      return !is_mpi_library(file.name) && std::ranges::any_of(file.elf.needed, is_runtime);
    });
  }

  std::set<std::string> imported_symbols() const {
    std::set<std::string> wanted;
    for (const LoadedFile& file : files_) {
      const bool calls_mpi = std::any_of(file.elf.needed.begin(), file.elf.needed.end(), is_mpi_library);
      if (&file != files_.data() && (!calls_mpi || is_mpi_library(file.name))) continue;
      for (std::string& name : symbols_of(file.path).imported) wanted.insert(std::move(name));
    }
    return wanted;
  }

  std::set<std::string> beyond_ours(std::set<std::string> wanted) const {
    const auto strike_out = [&](const std::string& library) {
      if (wanted.empty()) return;
      for (const std::string& name : symbols_of(stand_in_for(library)).defined) wanted.erase(name);
    };
    strike_out(core_library_name());
    for (const LoadedFile* file : mpi_files_) {
      if (!find_mpi_soname(file->name.c_str())->is_core) strike_out(file->name);
    }
    return wanted;
  }

  const char* core_library_name() const {
    const MpiAbi abi = find_mpi_soname(mpi_files_[0]->name.c_str())->abi;
    return std::find_if(mpi_sonames.begin(), mpi_sonames.end(),
                        [abi](const MpiSoname& soname) { return soname.is_core && soname.abi == abi; })
        ->name;
  }

  std::vector<LoadedFile> files_;
  std::vector<const LoadedFile*> mpi_files_;
  int directory_;
};

// Scripts are full of such tools as cat and grep, which are not worth a search for their libraries.
bool is_plain_tool(const std::string& program, int directory) {
  if (!is_system_file(program)) return false;
  const Result<ElfDependencies> elf = read_elf_dependencies(open_regular_file(program, directory).get());
  return !elf || std::none_of(elf->needed.begin(), elf->needed.end(), is_mpi_library);
}

// A script may first load the environment module that has its program's MPI, so that library need not be found here.
std::string gpu_sign_among(const Mentions& mentions, const LibrarySearch& search) {
  if (!mentions.gpu_module.empty()) return "import of " + mentions.gpu_module;
  for (const std::string& program : mentions.programs) {
    if (is_plain_tool(program, search.directory)) continue;
    const Inspector inspector{find_loaded_files(real_path(program, search.directory), search), search.directory};
    if (const std::string sign = inspector.gpu_sign(); !sign.empty()) return fmt::format("{} in {}", sign, program);
  }
  return {};
}

}  // namespace

Result<Inspection> inspect_program(const std::string& name, std::span<const std::string> arguments,
                                   const Executable& executable, int directory, const Environment& environment) {
  const std::string path = real_path(executable.path, directory);
  const LibrarySearch search{.directory = directory,
                             .library_path = environment.get("LD_LIBRARY_PATH").value_or(""),
                             .interest_in = interest_in};
  const Inspector inspector{find_loaded_files(path, search), directory};
  Result<Inspection> found = inspector.inspect();
  if (!found) return found;
  found->needs.set_program(name);
  found->by_name = found->needs.abi() != MpiNeeds::NONE ? found->needs.abi() : abi_of_bare_name(search.library_path);
  if (found->needs.abi() == MpiNeeds::NONE)
    found->lacks_mpich_classes = !are_mpich_classes_installed(search.library_path);
  const bool names_mpi = found->needs.abi() != MpiNeeds::NONE;
  const Mentions mentions = names_mpi ? Mentions{} : find_mentions(executable, arguments, directory, environment);
  if (!found->needs.on_mpid() && found->needs.lacking().empty() && found->needs.abi() != MpiNeeds::BUILT_IN &&
      inspector.finds_its_mpi()) {
    std::string sign = gpu_variable_in(environment);
    if (sign.empty()) sign = names_mpi ? inspector.gpu_sign() : inspector.gpu_library();
    if (sign.empty() && !names_mpi) sign = gpu_sign_among(mentions, search);
    if (!sign.empty()) found->needs.set_lacking(printable(fmt::format("{} ({:.256})", gpu_support, sign)));
  }
  if (names_mpi || found->escapes_search_path) return found;
  const std::optional<std::string_view> active_prefix = environment.get("CONDA_PREFIX");
  found->escapes_search_path =
      mentions.runs_r || lies_in_conda_prefix(path) || (active_prefix && is_conda_prefix_with_mpi(*active_prefix)) ||
      (!executable.interpreter.empty() && lies_in_conda_prefix(real_path(executable.interpreter, directory)));
  return found;
}

}  // namespace mpid
