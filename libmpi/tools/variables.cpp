#include "libmpi/tools/variables.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <utility>

#include "libmpi/p2p/counters.hpp"
#include "libmpi/p2p/engine.hpp"
#include "libmpi/p2p/job.hpp"
#include "libmpi/p2p/processes.hpp"

namespace mpid::tools {
namespace {

constexpr std::array<PerformanceVariable, 6> variables = {{
    {"messages_sent", "Messages that this process has sent, also for collectives and one-sided calls.", false,
     &p2p::counters.messages_sent},
    {"bytes_sent", "The bytes of data in those messages.", false, &p2p::counters.bytes_sent},
    {"rendezvous_sent", "Messages whose data had to wait for their receive.", false, &p2p::counters.rendezvous_sent},
    {"sleeps", "How often this process has gone to sleep in a call that waits.", false, &p2p::counters.sleeps},
    {"posted_receives", "Receives that wait for their message.", true, &p2p::engine.matcher.posted_receives},
    {"unexpected_messages", "Messages that wait for their receive.", true, &p2p::engine.matcher.unexpected_messages},
}};

}  // namespace

std::span<const SettingRow> control_variables() {
  const std::span<const SettingRow> rows = setting_rows();
  return {std::ranges::find(rows, SettingScope::job, &SettingRow::scope), rows.end()};
}

std::optional<std::string> control_value(const SettingRow& row) {
  if (p2p::engine_started() && p2p::is_supervised()) {
    const auto index = static_cast<std::size_t>(&row - control_variables().data());
    const std::vector<std::string>& values = p2p::welcome().job_settings;
    return index < values.size() ? std::optional{values[index]} : std::nullopt;
  }
  if (!p2p::engine_started() && std::getenv(wire::supervisor_variable) != nullptr) return std::nullopt;
  const Result<JobSettings> settings = job_settings_from_environment();
  return settings ? std::optional{row.print({.job = *settings})} : std::nullopt;
}

std::span<const PerformanceVariable> performance_variables() { return variables; }

std::uint64_t VariableHandle::read() const {
  if (variable.is_level) return now();
  return running_ ? counted_ + (now() - since_) : counted_;
}

std::uint64_t VariableHandle::exchange(std::uint64_t value) {
  const std::uint64_t before = std::exchange(since_, now());
  return std::exchange(counted_, value) + (running_ ? since_ - before : 0);
}

void VariableHandle::set_running(bool running) {
  counted_ = exchange(0);
  running_ = running;
}

// A tool's thread may read while the program's only MPI thread, which takes no lock, counts.
std::uint64_t VariableHandle::now() const { return std::atomic_ref{*variable.value}.load(std::memory_order_relaxed); }

}  // namespace mpid::tools
