#include "mpid/containment/remove_tree.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <optional>
#include <vector>

#include "mpid/base/fd.hpp"
#include "mpid/base/file.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

constexpr int max_open_depth = 16;  // a deeper folder moves to the top, which bounds descriptors and stack

struct Folder {
  Fd descriptor;
  std::uint64_t mount = 0;
};

// Opens a folder, never a link, and gives its owner the rights to empty it. With `mount`, it must be on that mount.
Result<Folder> open_folder(int parent, const std::string& name, std::optional<std::uint64_t> mount) {
  Folder folder{.descriptor = Fd{::openat(parent, name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)}};
  struct statx status{};
  if (!folder.descriptor || ::statx(folder.descriptor.get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
                                    STATX_MODE | STATX_MNT_ID, &status) < 0) {
    return errno_error("open {}", in_quotes(name));
  }
  const std::uint64_t device = std::uint64_t{status.stx_dev_major} << 32 | status.stx_dev_minor;
  folder.mount = (status.stx_mask & STATX_MNT_ID) != 0 ? status.stx_mnt_id : device;
  if (mount && folder.mount != *mount) return make_error("{} is a mount point", in_quotes(name));
  if ((status.stx_mode & S_IRWXU) != S_IRWXU) {
    ::chmod(fmt::format("/proc/self/fd/{}", folder.descriptor.get()).c_str(), S_IRWXU);
  }
  return folder;
}

// Empties one folder. It goes on past an entry that it cannot remove, and reports the first.
class Sweep {
 public:
  explicit Sweep(Folder top) : top_(std::move(top)) {}

  Result<void> run() {
    remove_entries(top_, 0);
    while (!lifted_.empty()) {
      const std::string name = std::move(lifted_.back());
      lifted_.pop_back();
      remove(top_, name, 0);
    }
    return outcome_;
  }

 private:
  void remove_entries(const Folder& folder, int depth) {
    const Result<std::vector<std::string>> names = list_folder(".", folder.descriptor.get());
    if (!names) return note(names.error());
    for (const std::string& name : *names) remove(folder, name, depth);
  }

  void remove(const Folder& parent, const std::string& name, int depth) {
    if (::unlinkat(parent.descriptor.get(), name.c_str(), 0) == 0) return;
    if (errno != EISDIR) return note(errno_error("remove {}", in_quotes(name)));
    const Result<Folder> folder = open_folder(parent.descriptor.get(), name, top_.mount);
    if (!folder) return note(folder.error());
    if (depth == max_open_depth) return lift(parent, name);
    remove_entries(*folder, depth + 1);
    if (::unlinkat(parent.descriptor.get(), name.c_str(), AT_REMOVEDIR) < 0) {
      note(errno_error("remove {}", in_quotes(name)));
    }
  }

  void lift(const Folder& parent, const std::string& name) {
    std::string new_name;
    do {
      new_name = fmt::format(".removing-{}", lifts_++);
    } while (::faccessat(top_.descriptor.get(), new_name.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0);
    if (::renameat(parent.descriptor.get(), name.c_str(), top_.descriptor.get(), new_name.c_str()) < 0) {
      return note(errno_error("move {}", in_quotes(name)));
    }
    lifted_.push_back(std::move(new_name));
  }

  void note(const Error& error) {
    if (outcome_ && error.error_number() != ENOENT) outcome_ = error;
  }

  Folder top_;
  std::vector<std::string> lifted_;
  std::uint64_t lifts_ = 0;
  Result<void> outcome_;
};

}  // namespace

Result<void> empty_folder(const std::string& path) {
  Result<Folder> top = open_folder(AT_FDCWD, path, std::nullopt);
  if (!top) return top.error().error_number() == ENOENT ? Result<void>{} : top.error();
  const Result<void> swept = Sweep{std::move(*top)}.run();
  return swept ? swept : swept.error().context("in {}", printable(path));
}

Result<void> remove_tree(const std::string& path) {
  const auto remove_top = [&] { return std::remove(path.c_str()) == 0 || errno == ENOENT; };
  if (remove_top()) return {};
  if (errno != EBUSY) {  // as a mount point is
    if (const Result<void> emptied = empty_folder(path); !emptied) return emptied.error();
    if (remove_top()) return {};
  }
  return errno_error("remove {}", printable(path));
}

}  // namespace mpid
