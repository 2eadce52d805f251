// Preloaded, it adds to the wall clock the seconds that the symbolic link $CLOCK_STEP has as its target.
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec* time) {  // NOLINT(readability-inconsistent-*): glibc's are reserved
  const int outcome = (int)syscall(SYS_clock_gettime, clock, time);
  const char* link = clock == CLOCK_REALTIME ? getenv("CLOCK_STEP") : NULL;
  char step[32] = "";
  if (link != NULL && readlink(link, step, sizeof step - 1) > 0) time->tv_sec += strtol(step, NULL, 10);
  return outcome;
}
