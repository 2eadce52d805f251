#include "mpid/daemon/health/health.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "mpid/daemon/program_run.hpp"
#include "mpid/daemon/storage.hpp"
#include "mpid/launch/job_id.hpp"
#include "mpid/service/log.hpp"

namespace mpid {
namespace {

using namespace std::chrono_literals;

constexpr auto check_timeout = 1min;
constexpr auto probe_interval = 1s;
constexpr std::size_t probe_bytes = 32 << 10;  // more than a job's record and result

// It makes what a job would. Nodes may share a session_root.
Result<void> try_disks(const NodeSettings& settings) {
  const std::string file = settings.state_dir + "/live/probe";
  const std::string folder = settings.session_root + '/' + sealed(".probe", settings.name);
  Result<void> step = replace_file(file, std::string(probe_bytes, '\0'), Durability::cached);
  if (step) step = prepare_own_folder(settings.session_root, 0755);
  if (step) step = make_folders(folder + "/session", 0700);
  ::unlink(file.c_str());
  ::rmdir((folder + "/session").c_str());
  ::rmdir(folder.c_str());
  return step;
}

}  // namespace

Health::Health(Loop& loop, const Configuration& configuration, Containment& containment, Callback on_change)
    : loop_(loop), configuration_(configuration), containment_(containment), on_change_(std::move(on_change)) {
  if (!settings().health_check.empty()) check_fault_ = "health_check has not ended since mpid started";
}

std::string Health::fault() const {
  if (is_shutting_down_) return "it is shutting down";
  return disk_fault_.empty() ? check_fault_ : disk_fault_;
}

void Health::note_shutdown() {
  is_shutting_down_ = true;
  on_change_();
}

void Health::check() {
  next_check_.cancel();
  checking_.reset();
  if (settings().health_check.empty()) return set(check_fault_, "");
  const ProgramRun run{{settings().health_check}, {"MPID_NODE=" + settings().name}, check_timeout};
  checking_ = run_program(loop_, containment_, run, [this](const Result<void>& outcome) {
    set(check_fault_, outcome ? "" : "health_check: " + outcome.error().message());
    next_check_.start(settings().health_interval, [this] { check(); });
  });
}

void Health::note_disk_fault(const std::string& fault) {
  if (has_disk_fault()) return;
  set(disk_fault_, fault);
  next_probe_.start(probe_interval, [this] { probe_disks(); });
}

void Health::probe_disks() {
  probing_ = in_background(
      loop_, [settings = settings()] { return try_disks(settings); },
      [this](const Result<void>& outcome) {
        outcome ? set(disk_fault_, "") : next_probe_.start(probe_interval, [this] { probe_disks(); });
      });
}

void Health::set(std::string& fault, const std::string& text) {
  if (fault == text) return;
  text.empty() ? log_node(LogLevel::info, "this has passed: {}", fault)
               : log_node(LogLevel::error, "the node is drained: {}", text);
  fault = text;
  on_change_();
}

}  // namespace mpid
