// A library to preload, with which a process believes that it may use 64 CPUs.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <sched.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int sched_getaffinity(pid_t pid, size_t bytes, cpu_set_t* cpus) {
  (void)pid;
  CPU_ZERO_S(bytes, cpus);
  for (int cpu = 0; cpu < 64; ++cpu) CPU_SET_S(cpu, bytes, cpus);
  return 0;
}
