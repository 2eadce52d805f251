#include "libmpi/support/idle_threads.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <optional>

#include "mpid/base/file.hpp"
#include "mpid/base/text.hpp"

namespace mpid::inline support {
namespace {

constexpr std::size_t max_file_bytes = 64 << 20;

std::string read_own(std::string_view name) {
  Result<std::string> text = read_file(fmt::format("/proc/self/{}", name), max_file_bytes);
  return text ? std::move(*text) : "";
}

std::uint64_t number_in(std::string_view word, int base) {
  return std::strtoull(std::string{word}.c_str(), nullptr, base);
}

bool is_private_memory(std::uint64_t address) {
  const std::string maps = read_own("maps");
  return std::ranges::any_of(split(maps, "\n"), [&](std::string_view line) {
    const std::string_view rest = line.substr(line.find('-') + 1);
    return number_in(line, 16) <= address && address < number_in(rest, 16) &&
           rest.substr(rest.find(' ')).starts_with(" rw-p");
  });
}

// The file has the call's number and its arguments, or the word "running".
bool waits_for_own_process(std::string_view thread) {
  const std::string call = read_own(fmt::format("task/{}/syscall", thread));
  const std::vector<std::string_view> words = split(call, " ");
  if (words.size() < 5 || number_in(words[0], 10) != SYS_futex || number_in(words[4], 16) != 0) return false;
  const auto operation = static_cast<int>(number_in(words[2], 16));
  const int command = operation & FUTEX_CMD_MASK;
  return (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
         ((operation & FUTEX_PRIVATE_FLAG) != 0 || is_private_memory(number_in(words[1], 16)));
}

// The threads with their counts of context switches, if all wait.
std::optional<std::string> list_sleepers(pid_t exempt) {
  const Result<std::vector<std::string>> threads = list_folder("/proc/self/task");
  if (!threads) return std::nullopt;
  std::string sleepers;
  for (const std::string& thread : *threads) {
    if (const auto id = static_cast<pid_t>(number_in(thread, 10)); id == exempt || id == ::gettid()) continue;
    if (read_own(fmt::format("task/{}/comm", thread)) == "mpi-unmaps\n") continue;  // it only answers other threads
    if (!waits_for_own_process(thread)) return std::nullopt;
    const std::string status = read_own(fmt::format("task/{}/status", thread));
    const std::size_t counts = status.find("voluntary_ctxt_switches");
    if (counts == std::string::npos) return std::nullopt;
    sleepers += thread + status.substr(counts);
  }
  return sleepers;
}

// The signals that are left out end the job, or come only from a thread that runs.
bool awaits_signal() {
  constexpr int harmless[] = {SIGINT, SIGTERM, SIGQUIT, SIGHUP,  SIGSEGV, SIGBUS,  SIGFPE,
                              SIGILL, SIGABRT, SIGTRAP, SIGXCPU, SIGXFSZ, SIGPIPE, SIGSYS};
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action{};
    if (std::ranges::count(harmless, signal) > 0 || ::sigaction(signal, nullptr, &action) < 0) continue;
    if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) return true;
  }
  return false;
}

}  // namespace

// One thread may wake another that has been looked at already. If two looks agree, none has run between them.
bool other_threads_are_dormant(pid_t exempt) {
  const std::optional<std::string> sleepers = list_sleepers(exempt);
  return sleepers && (sleepers->empty() || (!awaits_signal() && sleepers == list_sleepers(exempt)));
}

}  // namespace mpid::inline support
