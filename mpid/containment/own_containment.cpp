#include "mpid/containment/own_containment.hpp"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "mpid/base/file.hpp"
#include "mpid/containment/cgroup.hpp"
#include "mpid/containment/job_cgroup.hpp"
#include "mpid/containment/name_lock.hpp"

namespace mpid {
namespace {

bool is_delegated(const std::string& group) {
  return ::getxattr(group.c_str(), "user.delegate", nullptr, 0) > 0 ||
         ::getxattr(group.c_str(), "trusted.delegate", nullptr, 0) > 0;
}

// Under systemd each cgroup has one writer, so even root keeps out of a unit that lacks Delegate=.
Result<std::string> writable_own_cgroup() {
  Result<std::string> group = cgroup::of_process(0);
  if (!group) return group;
  if (::access((*group + "/cgroup.procs").c_str(), W_OK) < 0 || (systemd_is_running() && !is_delegated(*group))) {
    return make_error("the cgroup {} is not ours to write", *group);
  }
  return group;
}

}  // namespace

bool systemd_is_running() { return ::access("/run/systemd/system", F_OK) == 0; }  // the test of sd_booted(3)

std::unique_ptr<Containment> Containment::without_systemd(Loop& loop) { return std::make_unique<OwnContainment>(loop); }

OwnContainment::OwnContainment(Loop& loop) : loop_(loop), own_cgroup_(writable_own_cgroup()), subreaper_(loop) {}

Enclosure OwnContainment::plan(const std::string& job) const {
  if (!own_cgroup_) return {};
  return {.cgroup = *own_cgroup_ + "/" + job_cgroup::name(job)};
}

void OwnContainment::start(const EnclosureRequest& request, const ChildBody& body, Started done) {
  report(enclose(request, [&](int cgroup) { return start_child(cgroup, body); }), std::move(done));
}

Result<Child> OwnContainment::start_helper(const ChildBody& body) {
  Result<Child> child = start_child(-1, body);
  if (child) subreaper_.note_child(child->pid);
  return child;
}

Result<EnclosedSupervisor> OwnContainment::adopt(const EnclosureRequest& request, HeldChild& child) {
  return enclose(request, [&](int cgroup) -> Result<Child> {
    if (cgroup < 0) return child.release();
    const Result<void> moved = write_kernel_file("cgroup.procs", std::to_string(child.pid()), cgroup);
    if (!moved) return moved.error();
    return child.release();
  });
}

void OwnContainment::report(Result<EnclosedSupervisor> outcome, Started done) {
  const auto report = reports_.emplace(reports_.end(), loop_, std::move(outcome));
  report->timer.start({}, [this, report, done = std::move(done)] {
    Result<EnclosedSupervisor> reported = std::move(report->outcome);
    reports_.erase(report);
    done(std::move(reported));
  });
}

Result<EnclosedSupervisor> OwnContainment::enclose(const EnclosureRequest& request, const Entry& enter) {
  EnclosedSupervisor supervisor{.enclosure = OwnContainment::plan(request.job)};
  if (!own_cgroup_ && request.memory_bytes > 0) return job_cgroup::cannot_limit_memory(own_cgroup_.error().message());
  Result<Child> child = own_cgroup_ ? enter_cgroup(supervisor.enclosure.cgroup, request, enter) : enter(-1);
  if (!child && own_cgroup_ && request.memory_bytes == 0) {
    supervisor = {.warning = "no cgroup: " + child.error().message()};
    child = enter(-1);
  }
  if (!child) return child.error();
  subreaper_.note_child(child->pid);
  supervisor.process = std::move(*child);
  return supervisor;
}

Result<Child> OwnContainment::enter_cgroup(const std::string& group, const EnclosureRequest& request,
                                           const Entry& enter) {
  // The kernel enables a controller for children only in the root group, or in one without processes. set_limits()
  // reports a failure.
  if (request.memory_bytes > 0)
    static_cast<void>(write_kernel_file(*own_cgroup_ + "/cgroup.subtree_control", "+memory"));
  // Until the supervisor is in it, the group would look like that of a dead job.
  const Result<Fd> parent = cgroup::open(*own_cgroup_);
  if (!parent) return parent.error();
  lock_name(*parent, job_cgroup::name(request.job));
  if (::mkdir(group.c_str(), 0755) < 0) return errno_error("make {}", group);
  Result<Child> child = [&]() -> Result<Child> {
    if (const Result<void> made = job_cgroup::make_leaves(group, request.user); !made) return made.error();
    if (const Result<void> limited = job_cgroup::set_limits(group, request); !limited) return limited.error();
    const Result<Fd> leaf = cgroup::open(job_cgroup::supervisor_leaf(group));
    if (!leaf) return leaf.error();
    return enter(leaf->get());
  }();
  if (!child) static_cast<void>(job_cgroup::remove(group));
  return child;
}

void OwnContainment::destroy(const Enclosure& enclosure, Callback on_stuck, Callback done) {
  const auto loop = sweeps_.emplace(sweeps_.end(), loop_);
  loop->start([this, enclosure] { return sweep(enclosure); }, std::move(on_stuck),
              [this, loop, done = std::move(done)] {
                sweeps_.erase(loop);
                if (done) done();
              });
}

bool OwnContainment::sweep(const Enclosure& enclosure) {
  subreaper_.reap_orphans();
  if (enclosure.cgroup.empty()) return subreaper_.kill(Subreaper::Victims::orphans);
  if (!job_cgroup::is_job(enclosure.cgroup)) return true;
  if (cgroup::is_populated(enclosure.cgroup)) {
    cgroup::kill(enclosure.cgroup);
    return false;
  }
  if (!enclosure.unit.empty()) return true;  // systemd removes a scope that is empty
  const Result<void> removed = job_cgroup::remove(enclosure.cgroup);
  return removed || removed.error().error_number() != EBUSY;
}

}  // namespace mpid
