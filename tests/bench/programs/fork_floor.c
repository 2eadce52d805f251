// fork_floor N: prints the milliseconds that it takes to fork and execute N trivial processes and wait for them.
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return ((double)time.tv_sec * 1e3) + ((double)time.tv_nsec / 1e6);
}

int main(int argc, char** argv) {
  const long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
  const double start_ms = now_ms();
  for (long started = 0; started < count; ++started) {
    const pid_t child = fork();
    if (child < 0) return 1;
    if (child > 0) continue;
    execl("/bin/true", "true", (char*)NULL);
    _exit(1);
  }
  int failed = count <= 0;
  for (int status = 0; wait(&status) > 0;) failed |= status != 0;
  printf("%f\n", now_ms() - start_ms);
  return failed;
}
