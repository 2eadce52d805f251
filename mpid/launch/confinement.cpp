#include "mpid/launch/confinement.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "mpid/base/file.hpp"

namespace mpid {
namespace {

using Resource = decltype(RLIMIT_CORE);

constexpr const char* oom_score_file = "/proc/self/oom_score_adj";
constexpr int io_priority_of_process = 1;  // IOPRIO_WHO_PROCESS, which older headers lack
constexpr std::size_t max_cpus = 8192;

int own_oom_score_adjustment() {
  int adjustment = 0;
  if (const Result<std::string> text = read_file(oom_score_file, 16))
    std::from_chars(text->data(), text->data() + text->size(), adjustment);
  return adjustment;
}

// Where the submitter has none of mpid's CPUs, the job stays on the submitter's.
void keep_to(const google::protobuf::RepeatedField<std::uint32_t>& cpus) {
  std::array<cpu_set_t, max_cpus / CPU_SETSIZE> theirs{};
  std::array<cpu_set_t, max_cpus / CPU_SETSIZE> common{};
  for (const std::uint32_t cpu : cpus) CPU_SET_S(cpu, sizeof theirs, theirs.data());
  ::sched_getaffinity(0, sizeof common, common.data());
  CPU_AND_S(sizeof common, common.data(), common.data(), theirs.data());
  ::sched_setaffinity(0, sizeof common, CPU_COUNT_S(sizeof common, common.data()) > 0 ? common.data() : theirs.data());
}

void lower(const protocol::HardLimit& wanted) {
  rlimit limit{};
  if (::getrlimit(static_cast<Resource>(wanted.resource()), &limit) < 0 || limit.rlim_max <= wanted.value()) return;
  limit = {.rlim_cur = std::min<rlim_t>(limit.rlim_cur, wanted.value()), .rlim_max = wanted.value()};
  ::setrlimit(static_cast<Resource>(wanted.resource()), &limit);
}

}  // namespace

protocol::Confinement own_confinement() {
  protocol::Confinement confinement;
  for (std::uint32_t resource = 0; resource < RLIM_NLIMITS; ++resource) {
    rlimit limit{};
    // RLIMIT_MEMLOCK is not inherited: verbs need all the locked memory that each node allows.
    if (resource == RLIMIT_MEMLOCK || ::getrlimit(static_cast<Resource>(resource), &limit) < 0) continue;
    if (limit.rlim_max == RLIM_INFINITY) continue;
    protocol::HardLimit& hard = *confinement.add_limits();
    hard.set_resource(resource);
    hard.set_value(limit.rlim_max);
  }
  confinement.set_nice(::getpriority(PRIO_PROCESS, 0));
  const int policy = ::sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;
  if (policy == SCHED_BATCH || policy == SCHED_IDLE) confinement.set_scheduling_policy(policy);
  confinement.set_io_priority(std::max(::syscall(SYS_ioprio_get, io_priority_of_process, 0), 0L));
  confinement.set_oom_score_adjustment(own_oom_score_adjustment());
  confinement.set_no_new_privileges(::prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1);
  return confinement;
}

// Errors are ignored: the kernel refuses only to raise this process's rights, which are then already below the
// submitter's.
void take_on(const protocol::Confinement& confinement) {
  if (!confinement.cpus().empty()) keep_to(confinement.cpus());
  if (confinement.nice() != 0) ::setpriority(PRIO_PROCESS, 0, confinement.nice());
  if (const sched_param none{}; confinement.scheduling_policy() != SCHED_OTHER)
    ::sched_setscheduler(0, static_cast<int>(confinement.scheduling_policy()), &none);
  if (confinement.io_priority() != 0) ::syscall(SYS_ioprio_set, io_priority_of_process, 0, confinement.io_priority());
  if (confinement.oom_score_adjustment() > 0)
    static_cast<void>(write_kernel_file(oom_score_file, std::to_string(confinement.oom_score_adjustment())));
  if (confinement.no_new_privileges()) ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  for (const protocol::HardLimit& limit : confinement.limits()) lower(limit);
}

}  // namespace mpid
