// Containment in a transient scope for each job. The scope is delegated, so its leaves and limits are ours to write.
#include <unistd.h>

#include <list>
#include <optional>

#include "mpid/base/file.hpp"
#include "mpid/base/text.hpp"
#include "mpid/containment/cgroup.hpp"
#include "mpid/containment/job_cgroup.hpp"
#include "mpid/containment/own_containment.hpp"
#include "mpid/containment/systemd/manager_call.hpp"
#include "mpid/containment/systemd/slice.hpp"

namespace mpid {
namespace {

constexpr std::uint64_t unlimited = UINT64_MAX;
constexpr std::uint64_t supervisor_tasks = 256;  // extra room, so that the ranks reach their own limit first
constexpr std::uint64_t stop_timeout_microseconds = 30'000'000;
constexpr std::size_t max_description_bytes = 200;

// One line of UTF-8. systemd writes it to a unit file as it is, where a last backslash would swallow the next line.
std::string safe_description(const EnclosureRequest& request) {
  std::string text = printable(std::string_view{request.description}.substr(0, max_description_bytes));
  text.erase(text.find_last_not_of("\\ ") + 1);
  return text.empty() ? "mpid job " + request.job : text;
}

int append_scope(sd_bus_message* call, const std::string& unit, const EnclosureRequest& request, pid_t supervisor) {
  const std::uint64_t max_tasks = request.max_tasks == 0 ? unlimited : request.max_tasks + supervisor_tasks;
  // clang-format off
  return sd_bus_message_append(call, "ssa(sv)a(sa(sv))", unit.c_str(), "fail", 8,
      "Description", "s", safe_description(request).c_str(),
      "Slice", "s", slice::name,
      "PIDs", "au", 1, static_cast<std::uint32_t>(supervisor),
      "DelegateControllers", "as", 3, "cpuset", "memory", "pids",  // this also keeps the scope up after a kill for memory
      "TasksMax", "t", max_tasks,
      "Before", "as", 1, "mpid.service",  // at shutdown mpid stops first, and tells the jobs why they end
      "TimeoutStopUSec", "t", stop_timeout_microseconds,
      "CollectMode", "s", "inactive-or-failed",
      0);
  // clang-format on
}

class Scopes final : public OwnContainment {
 public:
  Scopes(Loop& loop, std::string systemd_root) : OwnContainment(loop), systemd_root_(std::move(systemd_root)) {}

  Enclosure plan(const std::string& job) const override {
    const std::string unit = job_cgroup::name(job) + ".scope";
    return {.unit = unit, .cgroup = fmt::format("{}/{}/{}", systemd_root_, slice::name, unit)};
  }

  void start(const EnclosureRequest& request, const ChildBody& body, Started done) override {
    const auto start = starts_.emplace(starts_.end());
    if (const Result<void> forked = start->child.start(body); !forked) {
      starts_.erase(start);
      return report(forked.error(), std::move(done));
    }
    subreaper().note_child(start->child.pid());
    const std::string unit = plan(request.job).unit;
    const ManagerCall::Request call{
        .method = "StartTransientUnit",
        .append_arguments =
            [&](sd_bus_message* message) { return append_scope(message, unit, request, start->child.pid()); },
        .awaited_unit = unit};
    start->call.emplace(loop(), call, [this, start, request, done = std::move(done)](const Result<void>& answer) {
      Result<EnclosedSupervisor> outcome = finish(request, start->child, answer);
      starts_.erase(start);
      done(std::move(outcome));
    });
  }

  void reserve_memory(MemoryShare reserved) override {
    const auto note = [this](const Result<void>& outcome) {
      reservation_warning_ = outcome ? "" : "reserved_memory is not kept: " + outcome.error().message();
      reservation_.reset();
    };
    const Result<bool> changed = slice::reserve_memory(reserved);
    if (!changed) return note(changed.error());
    const ManagerCall::Request reload{.method = "Reload", .append_arguments = [](sd_bus_message*) { return 0; }};
    if (*changed) reservation_.emplace(loop(), reload, note);
  }

  Result<std::vector<std::uint32_t>> allowed_cpus() const override { return slice::allowed_cpus(); }

 private:
  struct Start {
    HeldChild child;
    std::optional<ManagerCall> call;
  };

  // Reads the child's cgroup from the kernel, which also gives the outcome of a call whose answer was lost.
  Result<EnclosedSupervisor> finish(const EnclosureRequest& request, HeldChild& child, const Result<void>& answer) {
    const std::string unit = plan(request.job).unit;
    const Result<std::string> group = cgroup::of_process(child.pid());
    if (group && group->ends_with("/" + unit)) {
      if (const Result<void> ready = prepare(*group, request, child.pid()); !ready) return ready.error();
      return EnclosedSupervisor{
          .process = child.release(), .enclosure = {.unit = unit, .cgroup = *group}, .warning = reservation_warning_};
    }
    const Error cause = (answer ? make_error("the supervisor is not in it") : answer.error()).context("start {}", unit);
    if (cause.error_number() == ETIMEDOUT) return cause;  // systemd may still move the child, away from its ranks
    if (request.memory_bytes > 0) return job_cgroup::cannot_limit_memory(cause.message());
    Result<EnclosedSupervisor> supervisor = adopt(request, child);
    if (supervisor) supervisor->warning = cause.message();
    return supervisor;
  }

  static Result<void> prepare(const std::string& group, const EnclosureRequest& request, pid_t supervisor) {
    if (const Result<void> made = job_cgroup::make_leaves(group, request.user); !made) return made.error();
    const Result<void> moved =
        write_kernel_file(job_cgroup::supervisor_leaf(group) + "/cgroup.procs", std::to_string(supervisor));
    return moved ? job_cgroup::set_limits(group, request) : moved;
  }

  std::string systemd_root_;
  std::list<Start> starts_;
  std::optional<ManagerCall> reservation_;
  std::string reservation_warning_;
};

}  // namespace

std::unique_ptr<Containment> Containment::strongest(Loop& loop) {
  if (::geteuid() != 0 || !systemd_is_running()) return without_systemd(loop);
  const Result<std::string> init = cgroup::of_process(1);
  if (!init || !init->ends_with("/init.scope")) return without_systemd(loop);
  return std::make_unique<Scopes>(loop, init->substr(0, init->rfind('/')));
}

}  // namespace mpid
