#include "mpid/containment/descendants.hpp"

#include <unistd.h>

#include <charconv>
#include <string_view>
#include <unordered_map>

#include "mpid/base/file.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_stat_bytes = 4096;

pid_t to_pid(std::string_view text) {
  pid_t pid = 0;
  std::from_chars(text.data(), text.data() + text.size(), pid);
  return pid;
}

}  // namespace

// "PID (NAME) STATE PARENT GROUP SESSION ...", where the name may hold anything.
Result<ProcessStatus> read_process_status(pid_t pid) {
  const Result<std::string> text = read_file(fmt::format("/proc/{}/stat", pid), max_stat_bytes);
  if (!text) return text.error();
  const std::vector<std::string_view> fields = split(std::string_view{*text}.substr(text->rfind(')') + 1, 64), " ");
  if (fields.size() < 4) return Error{"the process has gone", ESRCH};
  return ProcessStatus{.pid = pid,
                       .parent = to_pid(fields[1]),
                       .group = to_pid(fields[2]),
                       .session = to_pid(fields[3]),
                       .ended = fields[0] == "Z",
                       .stopped = fields[0] == "T" || fields[0] == "t"};
}

Result<std::vector<ProcessStatus>> list_descendants(const std::function<bool(pid_t)>& spare) {
  const Result<std::vector<std::string>> names = list_folder("/proc");
  if (!names) return names.error();
  std::unordered_map<pid_t, std::vector<ProcessStatus>> children;
  for (const std::string& name : *names) {
    const pid_t pid = to_pid(name);
    if (pid <= 0 || spare(pid)) continue;
    if (const Result<ProcessStatus> status = read_process_status(pid)) children[status->parent].push_back(*status);
  }
  std::vector<ProcessStatus> found = std::exchange(children[::getpid()], {});
  for (std::size_t i = 0; i < found.size(); ++i) {
    const std::vector<ProcessStatus> below = std::exchange(children[found[i].pid], {});
    found.insert(found.end(), below.begin(), below.end());
  }
  return found;
}

}  // namespace mpid
