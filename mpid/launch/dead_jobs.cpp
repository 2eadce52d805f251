#include "mpid/launch/dead_jobs.hpp"

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <optional>
#include <thread>

#include "mpid/base/file.hpp"
#include "mpid/base/text.hpp"
#include "mpid/containment/cgroup.hpp"
#include "mpid/containment/job_cgroup.hpp"
#include "mpid/containment/name_lock.hpp"
#include "mpid/launch/job_id.hpp"

namespace mpid {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_environment_bytes = std::size_t{64} << 20;

bool is_ours(const Fd& file) {
  struct stat status{};
  return ::fstat(file.get(), &status) == 0 && status.st_uid == ::geteuid();
}

// None in the middle of an exec. The process then has a program but no arguments, and its environment reads as empty.
std::optional<std::string> environment_of(const Fd& process) {
  const auto read = [&](const char* name) {
    Result<std::string> text = read_file(name, max_environment_bytes, process.get());
    return text ? std::move(*text) : std::string{};
  };
  if (std::string environment = read("environ"); !environment.empty()) return environment;
  if (!read("cmdline").empty()) return read("environ");
  return ::faccessat(process.get(), "exe", F_OK, 0) == 0 ? std::nullopt : std::optional{std::string{}};
}

// The sessions of jobs inside a job lie below its own.
bool runs_in(std::string_view environment, const std::vector<Session>& sessions) {
  constexpr std::string_view variable = "MPID_SESSION_DIR=";
  for (const std::string_view entry : split(environment, std::string_view{"\0", 1})) {
    if (!entry.starts_with(variable)) continue;
    const std::string directory = fmt::format("{}/", entry.substr(variable.size()));
    return std::ranges::any_of(sessions,
                               [&](const Session& each) { return directory.starts_with(each.directory + '/'); });
  }
  return false;
}

// Without a cgroup, only its environment still ties a process to its job. Returns whether there may be any.
bool kill_processes_in(const std::vector<Session>& sessions) {
  if (sessions.empty()) return false;
  const Result<std::vector<std::string>> names = list_folder("/proc");
  if (!names) return false;
  bool found = false;
  for (const std::string& name : *names) {
    if (name[0] < '0' || name[0] > '9' || name == std::to_string(::getpid())) continue;
    const Fd process{::open(("/proc/" + name).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (!is_ours(process)) continue;
    const std::optional<std::string> environment = environment_of(process);
    found |= !environment;
    if (environment && runs_in(*environment, sessions))
      found |= ::syscall(SYS_pidfd_send_signal, process.get(), SIGKILL, nullptr, 0) == 0;
  }
  return found;
}

bool kill_ranks_of(const std::vector<std::string>& groups) {
  bool found = false;
  for (const std::string& group : groups) {
    if (!cgroup::is_populated(job_cgroup::ranks_leaf(group))) continue;
    cgroup::kill(job_cgroup::ranks_leaf(group));
    found = true;
  }
  return found;
}

}  // namespace

void DeadJobs::sweep() const {
  const auto deadline = std::chrono::steady_clock::now() + 1s;
  while ((kill_ranks_of(cgroups) || kill_processes_in(sessions)) && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
  for (const std::string& group : cgroups) static_cast<void>(cgroup::remove(group));
  for (const Session& session : sessions) static_cast<void>(remove_session(session));
}

// A starter holds the name's lock until the supervisor is in its leaf, so the lock is tested first. The groups of
// mpid's own jobs have a suffix after the id, and do not match.
std::vector<std::string> abandoned_cgroups_beside(const std::string& job_cgroup) {
  if (job_cgroup.empty()) return {};
  const std::string parent = job_cgroup.substr(0, job_cgroup.rfind('/'));
  const Result<Fd> folder = cgroup::open(parent);
  if (!folder) return {};
  std::vector<std::string> groups = cgroup::subgroups(parent);
  std::erase_if(groups, [&](const std::string& group) {
    const std::string name = group.substr(parent.size() + 1);
    if (group == job_cgroup || !job_cgroup::is_job(group) || !is_job_id(name.substr(job_cgroup::name("").size())))
      return true;
    if (is_name_locked(*folder, name) || cgroup::is_populated(job_cgroup::supervisor_leaf(group))) return true;
    const Result<Fd> opened = cgroup::open(group);
    return !opened || !is_ours(*opened);
  });
  return groups;
}

}  // namespace mpid
