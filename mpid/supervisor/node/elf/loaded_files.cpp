#include "mpid/supervisor/node/elf/loaded_files.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "mpid/base/file.hpp"
#include "mpid/base/leased_file.hpp"
#include "mpid/supervisor/node/elf/loader_cache.hpp"

namespace mpid {
namespace {

constexpr std::string_view default_folders = "/lib64:/usr/lib64:/lib:/usr/lib";

// Linkers put $ORIGIN only at the start. An entry with $LIB or $PLATFORM stays as it is, and finds nothing.
std::string with_origin(std::string_view entry, const LoadedFile& owner) {
  for (const std::string_view word : {"$ORIGIN", "${ORIGIN}"}) {
    if (entry.starts_with(word)) return owner.path.substr(0, owner.path.rfind('/')).append(entry.substr(word.size()));
  }
  return entry.empty() ? "." : std::string{entry};
}

class Finder {
 public:
  explicit Finder(const LibrarySearch& search) : search_(search) {}

  std::vector<LoadedFile> find_all(const std::string& program) {
    if (LoadedFile file{.name = program}; take(program, file)) files_.push_back(std::move(file));
    std::set<std::string> asked;
    for (std::size_t asker = 0; asker < files_.size(); ++asker) {
      if (asker > 0 && search_.interest_in(files_[asker].name) != LibrarySearch::Interest::with_its_libraries) continue;
      const std::vector<std::string> needed = files_[asker].elf.needed;  // a copy, since the files move
      for (const std::string& name : needed) {
        if (files_.size() == max_loaded_files) break;
        if (search_.interest_in(name) == LibrarySearch::Interest::none || !asked.insert(name).second) continue;
        LoadedFile file{.name = name, .asker = asker};
        locate(file);
        files_.push_back(std::move(file));
      }
    }
    return std::move(files_);
  }

 private:
  void locate(LoadedFile& file) {
    const LoadedFile& asker = files_[file.asker];
    if (file.name.find('/') != std::string::npos) {
      file.beats_search = take(with_origin(file.name, asker), file);
      return;
    }
    file.beats_search = !asker.elf.runpath && take_from_rpaths(file);
    if (file.beats_search || take_from(search_.library_path, files_[0], file)) return;
    if (take_from(asker.elf.runpath.value_or(""), asker, file) || take_from_cache(file)) return;
    take_from(default_folders, asker, file);
  }

  bool take_from_rpaths(LoadedFile& file) {
    for (std::size_t owner = file.asker;; owner = files_[owner].asker) {
      if (files_[owner].elf.rpath && take_from(*files_[owner].elf.rpath, files_[owner], file)) return true;
      if (owner == 0) return false;
    }
  }

  bool take_from(std::string_view folders, const LoadedFile& owner, LoadedFile& file) {
    if (folders.empty()) return false;
    for (std::size_t start = 0, end = 0; start <= folders.size() && !exhausted(); start = end + 1) {
      end = std::min(folders.find(':', start), folders.size());
      if (take(with_origin(folders.substr(start, end - start), owner) + '/' + file.name, file)) return true;
    }
    return false;
  }

  bool take_from_cache(LoadedFile& file) {
    if (!cache_) {
      Result<std::string> cache = read_file(loader_cache_path, max_loader_cache_bytes);
      cache_ = cache ? std::move(*cache) : "";
    }
    const std::vector<std::string> paths = look_up_in_loader_cache(*cache_, file.name);
    return std::any_of(paths.begin(), paths.end(), [&](const std::string& path) { return take(path, file); });
  }

  bool take(const std::string& path, LoadedFile& file) {
    if (exhausted()) return false;
    ++candidates_;
    const Fd opened = open_regular_file(path, search_.directory);
    if (!opened) return false;
    Result<ElfDependencies> elf = read_elf_dependencies(opened.get());
    if (!elf || (!files_.empty() && elf->architecture != files_[0].elf.architecture)) return false;
    file.path = path;
    file.elf = std::move(*elf);
    return true;
  }

  bool exhausted() const { return candidates_ == max_library_candidates; }

  const LibrarySearch& search_;
  std::vector<LoadedFile> files_;
  std::optional<std::string> cache_;
  std::size_t candidates_ = 0;
};

}  // namespace

std::vector<LoadedFile> find_loaded_files(const std::string& program, const LibrarySearch& search) {
  return Finder{search}.find_all(program);
}

bool is_system_file(std::string_view path) {
  if (path.starts_with("/usr/")) path.remove_prefix(4);
  return path.starts_with("/lib/") || path.starts_with("/lib64/") || path.starts_with("/bin/") ||
         path.starts_with("/sbin/");
}

Fd open_regular_file(const std::string& path, int directory) {
  struct stat status{};
  if (::fstatat(directory, path.c_str(), &status, 0) < 0 || !S_ISREG(status.st_mode)) return {};
  return Fd{open_past_lease(directory, path.c_str(), O_RDONLY)};
}

}  // namespace mpid
