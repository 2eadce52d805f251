#include "mpid/supervisor/node/signaller.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstdint>
#include <vector>

#include "mpid/base/file.hpp"
#include "mpid/containment/descendants.hpp"
#include "mpid/supervisor/node/streams/descriptor_name.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_status_bytes = 1 << 20;  // it lists the user's groups

// A process that looks like a filter may be the program itself, so these times are short.
constexpr std::chrono::milliseconds time_for_idle_filter{250};
constexpr std::chrono::milliseconds time_for_busy_filter{1000};

struct Process {
  bool handles(int signal) const { return ((handled_signals >> (signal - 1)) & 1) != 0; }

  pid_t pid = 0;
  bool at_work = false;
  std::uint64_t handled_signals = 0;  // caught, or blocked as for sigwait()
  std::string input;
  std::string output;
  std::string error;
};

// The rest of the text, from the value of that field on.
std::string_view field(std::string_view status, std::string_view name) {
  const std::size_t at = status.find(fmt::format("\n{}:\t", name));
  return at == std::string_view::npos ? "" : status.substr(at + name.size() + 3);
}

std::uint64_t signal_mask(std::string_view text) {
  std::uint64_t mask = 0;
  std::from_chars(text.data(), text.data() + text.size(), mask, 16);
  return mask;
}

std::vector<Process> list_processes() {
  std::vector<Process> processes;
  const Result<std::vector<ProcessStatus>> descendants = list_descendants([](pid_t) { return false; });
  if (!descendants) return processes;
  for (const ProcessStatus& descendant : *descendants) {
    const pid_t pid = descendant.pid;
    const Result<std::string> read = read_file(fmt::format("/proc/{}/status", pid), max_status_bytes);
    const std::string_view status = read ? std::string_view{*read} : "";
    const std::string_view state = field(status, "State");
    processes.push_back({.pid = pid,
                         .at_work = state.starts_with('R') || state.starts_with('D'),
                         .handled_signals = signal_mask(field(status, "SigCgt")) | signal_mask(field(status, "SigBlk")),
                         .input = descriptor_name(pid, STDIN_FILENO),
                         .output = descriptor_name(pid, STDOUT_FILENO),
                         .error = descriptor_name(pid, STDERR_FILENO)});
  }
  return processes;
}

std::set<pid_t> find_filters(const std::vector<Process>& processes, int signal, const Signaller::Job& job) {
  std::set<pid_t> filters;
  std::set<std::string> ways_out = job.outputs;
  for (bool found = true; std::exchange(found, false);) {
    for (const Process& process : processes) {
      if (!is_pipe_name(process.input) || job.inputs.contains(process.input) || !ways_out.contains(process.output) ||
          job.ranks.contains(process.pid) || process.handles(signal)) {
        continue;
      }
      found |= filters.insert(process.pid).second;
      ways_out.insert(process.input);
    }
  }
  return filters;
}

}  // namespace

void Signaller::send(RankEnclosure& enclosure, int signal, const Job& job) {
  const std::vector<Process> processes = list_processes();
  const std::set<pid_t> filters = find_filters(processes, signal, job);
  for (const Process& process : processes) {
    if (process.handles(signal)) handlers_.insert(process.pid);
    if (filters.contains(process.pid)) {
      filters_[process.pid].signal = signal;
    } else if (!filters.empty()) {
      ::kill(process.pid, signal);
    }
  }
  if (filters.empty()) enclosure.signal_all(signal);
  enclosure.signal_all(SIGCONT);
}

void Signaller::signal_overdue_filters(std::chrono::milliseconds time, bool all) {
  if (filters_.empty()) return;
  const std::vector<Process> processes = list_processes();
  std::set<std::string> written;
  for (const Process& process : processes) written.insert({process.output, process.error});
  std::map<pid_t, Filter> spared;
  for (const Process& process : processes) {
    const auto found = filters_.find(process.pid);
    if (found == filters_.end()) continue;
    Filter filter = found->second;
    if (all || !written.contains(process.input)) filter.waited += time;
    if (filter.waited < (process.at_work ? time_for_busy_filter : time_for_idle_filter)) {
      spared.emplace(process.pid, filter);
    } else {
      ::kill(process.pid, filter.signal);
    }
  }
  filters_ = std::move(spared);
}

bool Signaller::handler_lives() {
  for (; !handlers_.empty(); handlers_.erase(handlers_.begin())) {
    const Result<ProcessStatus> status = read_process_status(*handlers_.begin());
    if (status && !status->ended) return true;
  }
  return false;
}

bool Signaller::any_at_work() {
  const std::vector<Process> processes = list_processes();
  return std::any_of(processes.begin(), processes.end(), std::mem_fn(&Process::at_work));
}

}  // namespace mpid
