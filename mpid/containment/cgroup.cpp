#include "mpid/containment/cgroup.hpp"

#include <dirent.h>

#include <csignal>
#include <limits>
#include <memory>

#include "mpid/base/file.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"

namespace mpid::cgroup {
namespace {

constexpr std::size_t max_file_bytes = std::size_t{64} << 20;

std::uint64_t number_or_zero(std::string_view text) {
  const Result<std::uint64_t> number = parse_number(text, 0, std::numeric_limits<std::uint64_t>::max());
  return number ? *number : 0;
}

// The path within the hierarchy, from the line "0::PATH".
Result<std::string> path_of_process(pid_t pid) {
  const Result<std::string> text =
      read_file(pid == 0 ? "/proc/self/cgroup" : fmt::format("/proc/{}/cgroup", pid), max_file_bytes);
  if (!text) return text.error();
  for (const std::string_view line : split(*text, "\n")) {
    if (line.starts_with("0::/")) return std::string{line.substr(3)};
  }
  return make_error("cgroup v2 is not in use");
}

// `group` and all below it, parents first.
std::vector<std::string> whole_tree(const std::string& group) {
  std::vector<std::string> groups{group};
  for (std::size_t i = 0; i < groups.size(); ++i) {
    for (std::string& below : subgroups(groups[i])) groups.push_back(std::move(below));
  }
  return groups;
}

}  // namespace

Result<std::string> of_process(pid_t pid) {
  const Result<std::string> path = path_of_process(pid);
  if (!path) return path.error();
  const Result<std::string> mounts = read_file("/proc/self/mountinfo", max_file_bytes);
  if (!mounts) return mounts.error();
  const std::string wanted = *path == "/" ? "" : *path;
  std::string group;
  for (const std::string_view line : split(*mounts, "\n")) {  // ID PARENT DEVICE ROOT MOUNT_POINT ... - TYPE ...
    if (line.find(" - cgroup2 ") == std::string_view::npos) continue;
    const std::vector<std::string_view> fields = split(line, " ");
    const std::string root{fields[3] == "/" ? "" : fields[3]};
    if (wanted == root || wanted.starts_with(root + "/")) group = std::string{fields[4]} + wanted.substr(root.size());
  }
  if (group.empty() || wanted.starts_with("/..")) return make_error("no cgroup2 mount shows {}", in_quotes(*path));
  return group;
}

std::vector<std::string> subgroups(const std::string& group) {
  std::vector<std::string> groups;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder{::opendir(group.c_str()), ::closedir};
  if (!folder) return groups;
  while (const dirent* entry = ::readdir(folder.get())) {
    const std::string_view name = entry->d_name;
    if (entry->d_type == DT_DIR && name != "." && name != "..") groups.push_back(fmt::format("{}/{}", group, name));
  }
  return groups;
}

Result<Fd> open(const std::string& group) {
  Fd folder{::open(group.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!folder) return errno_error("open {}", group);
  return folder;
}

std::uint64_t read_number(const std::string& group, const char* file, std::string_view key) {
  const Result<std::string> text = read_file(group + "/" + file, max_file_bytes);
  if (!text) return 0;
  if (key.empty()) return number_or_zero(*text);
  const std::vector<std::string_view> words = split(*text, " \n");
  for (std::size_t i = 0; i + 1 < words.size(); i += 2) {
    if (words[i] == key) return number_or_zero(words[i + 1]);
  }
  return 0;
}

bool is_populated(const std::string& group) {
  const Result<std::string> events = read_file(group + "/cgroup.events", max_file_bytes);
  if (events) return events->find("populated 0") == std::string::npos;
  // Any other error, such as a lack of descriptors, must not pass for an empty group.
  return events.error().error_number() != ENOENT && events.error().error_number() != ENODEV;
}

std::vector<pid_t> processes(const std::string& group) {
  std::vector<pid_t> pids;
  for (const std::string& member : whole_tree(group)) {
    const Result<std::string> text = read_file(member + "/cgroup.procs", max_file_bytes);
    if (!text) continue;
    for (const std::string_view line : split(*text, "\n")) {
      const auto pid = static_cast<pid_t>(number_or_zero(line));
      if (pid > 0) pids.push_back(pid);  // 0 stands for a process of another namespace
    }
  }
  return pids;
}

void kill(const std::string& group) {
  if (write_kernel_file(group + "/cgroup.kill", "1")) return;
  for (const pid_t pid : processes(group)) ::kill(pid, SIGKILL);  // kernels before 5.14
}

Result<void> remove(const std::string& group) {
  if (::rmdir(group.c_str()) == 0 || errno == ENOENT) return {};
  const std::vector<std::string> groups = whole_tree(group);
  for (auto member = groups.rbegin(); member != groups.rend(); ++member) {
    if (::rmdir(member->c_str()) < 0 && errno != ENOENT) return errno_error("remove {}", *member);
  }
  return {};
}

}  // namespace mpid::cgroup
