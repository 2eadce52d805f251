#include "mpid/launch/surroundings.hpp"

#include <sys/personality.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "mpid/base/file.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

using Facts = std::vector<std::string>;

constexpr std::size_t max_file_bytes = std::size_t{1} << 20;

std::string text_of(const std::string& path) {
  const Result<std::string> text = read_file(path, max_file_bytes);
  return text ? std::string{trimmed(*text)} : std::string{};
}

void add_namespaces(const std::string& process, Facts& facts) {
  for (const char* kind : {"mnt", "net", "pid", "user", "uts", "ipc", "cgroup", "time"}) {
    std::array<char, 64> name{};
    const ssize_t length = ::readlink(fmt::format("{}/ns/{}", process, kind).c_str(), name.data(), name.size());
    if (length > 0) facts.emplace_back(name.data(), static_cast<std::size_t>(length));
  }
}

// /proc does not show Landlock, but it shows no_new_privs, which Landlock requires.
void add_restrictions(const std::string& process, Facts& facts) {
  const std::string status = text_of(process + "/status");
  for (const std::string_view line : split(status, "\n")) {
    if (line.starts_with("NoNewPrivs:") || line.starts_with("Seccomp") || line.starts_with("CapBnd:"))
      facts.emplace_back(line);
  }
  const std::string profile = text_of(process + "/attr/current");
  if (!profile.empty() && profile.find("unconfined") == std::string::npos) facts.push_back("profile " + profile);
}

// Every login has a cgroup of its own, so only those with limits count.
void add_limits(std::string group, Facts& facts) {
  for (; group.size() > 1; group.resize(group.rfind('/'))) {
    for (const char* file : {"memory.max", "memory.high", "cpu.max", "cpuset.cpus"}) {
      const std::string path = fmt::format("/sys/fs/cgroup{}/{}", group, file);
      if (const std::string limit = text_of(path); !limit.empty() && !limit.starts_with("max")) facts.push_back(path);
    }
  }
}

}  // namespace

// "NUMBER:CONTROLLERS:PATH", without controllers in version 2.
std::vector<std::string> limiting_cgroups_of(pid_t pid) {
  Facts facts;
  const std::string groups = text_of(fmt::format("/proc/{}/cgroup", pid));
  for (const std::string_view line : split(groups, "\n")) {
    if (line.starts_with("0::/")) add_limits(std::string{line.substr(3)}, facts);
    const auto has = [line](std::string_view controller) { return line.find(controller) != std::string_view::npos; };
    if (has(":memory:") || has(":cpuset:")) facts.emplace_back(line);
  }
  return facts;
}

std::vector<std::string> surroundings_of(pid_t pid) {
  const std::string process = pid == 0 ? "/proc/self" : fmt::format("/proc/{}", pid);
  Facts facts;
  add_namespaces(process, facts);
  if (struct stat root{}; ::stat(pid == 0 ? "/" : (process + "/root/").c_str(), &root) == 0)
    facts.push_back(fmt::format("root {} {}", root.st_dev, root.st_ino));
  add_restrictions(process, facts);
  if (pid != 0) return facts;
  facts.push_back(fmt::format("personality {}", ::personality(0xffffffff)));
  if (int policy = 0; ::syscall(SYS_get_mempolicy, &policy, nullptr, 0, nullptr, 0) == 0)
    facts.push_back(fmt::format("memory policy {}", policy));
  return facts;
}

}  // namespace mpid
