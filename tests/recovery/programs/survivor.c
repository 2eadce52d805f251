// A job that takes random steps of every kind, and repeats each that a death has spoilt.
//
//   survivor [-r] [-f FILE] [-u STOP_FILE] SEED STEPS [RANK@MICROSECONDS...]
//
// The ranks that are named are killed so long after MPI_Init, at whatever instruction. With -r, the dead are replaced.
// With -f, it also writes to that file. It takes at least STEPS steps, and goes on until STOP_FILE exists.
//
// Each rank prints "ready" after the first step. At the end each prints "done SIZE STEPS TOTAL HISTORY": TOTAL is
// 499500 for each step, and HISTORY is a hash of all that was agreed on.
#include <signal.h>
#include <time.h>

#include "steps.h"

enum { step_succeeded = 1, may_end = 2, shares = 1000 };

static struct {
  long steps, total, full_size;
  unsigned long history;
} state;

static void join(MPI_Comm comm) {
  team = comm;
  MPI_Comm_set_errhandler(team, MPI_ERRORS_RETURN);
  MPI_Comm_rank(team, &rank);
  MPI_Comm_size(team, &size);
  require(size <= most_ranks, "size");
}

static bool is_doomed(char** victims) {
  for (char* rest = NULL; *victims != NULL; ++victims) {
    if (strtol(*victims, &rest, 10) != rank) continue;
    const long microseconds = strtol(rest + 1, NULL, 10);
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    const struct itimerspec when = {.it_value = {microseconds / 1000000, (microseconds % 1000000 * 1000) + 1}};
    timer_t timer = NULL;
    require(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 && timer_settime(timer, 0, &when, NULL) == 0, "timer");
    return true;
  }
  return false;
}

static void shrink(void) {
  MPI_Comm rest = MPI_COMM_NULL;
  MPIX_Comm_revoke(team);
  require(MPIX_Comm_shrink(team, &rest) == MPI_SUCCESS, "shrink");
  if (team != MPI_COMM_WORLD) MPI_Comm_free(&team);
  join(rest);
}

// A newcomer that misses the state is of no use, and leaves.
static void join_parents(MPI_Comm parents) {
  MPI_Comm all = MPI_COMM_NULL;
  MPI_Comm_set_errhandler(parents, MPI_ERRORS_RETURN);
  if (MPI_Intercomm_merge(parents, 1, &all) != MPI_SUCCESS) MPI_Abort(MPI_COMM_SELF, 1);
  join(all);
  if (!ok(MPI_Bcast(&state, sizeof state, MPI_BYTE, 0, team))) MPI_Abort(MPI_COMM_SELF, 1);
}

static void replace_the_dead(char** argv) {
  MPI_Comm children = MPI_COMM_NULL;
  MPI_Comm all = MPI_COMM_NULL;
  const int missing = (int)state.full_size - size;
  if (missing == 0) return;
  const bool is_merged = MPI_Comm_spawn(argv[0], argv + 1, missing, MPI_INFO_NULL, 0, team, &children,
                                        MPI_ERRCODES_IGNORE) == MPI_SUCCESS &&
                         MPI_Intercomm_merge(children, 0, &all) == MPI_SUCCESS;
  if (!is_merged) MPIX_Comm_revoke(team);
  if (!is_merged && children != MPI_COMM_NULL) MPIX_Comm_revoke(children);
  if (all_agree(is_merged)) {
    MPI_Comm_free(&team);
    join(all);
    __typeof__(state) copy = state;
    ok(MPI_Bcast(&copy, sizeof copy, MPI_BYTE, 0, team));
  } else if (all != MPI_COMM_NULL) {
    MPIX_Comm_revoke(all);
    MPI_Comm_free(&all);
  }
  if (children != MPI_COMM_NULL) MPI_Comm_free(&children);
}

static bool take_step(unsigned long seed, long* total) {
  const unsigned long number = (seed + (unsigned long)state.steps) * 0x9e3779b97f4a7c15 >> 20;
  long own = 0;
  for (int share = rank; share < shares; share += size) own += share;
  return steps[(number >> 32) % (sizeof steps / sizeof *steps)]((unsigned)number) &&
         ok(MPI_Allreduce(&own, total, 1, MPI_LONG, MPI_SUM, team));
}

int main(int argc, char** argv) {
  const char* stop_file = NULL;
  bool replaces = false;
  for (int option = 0; (option = getopt(argc, argv, "+rf:u:")) != -1;) {
    replaces |= option == 'r';
    if (option == 'f') file_name = optarg;
    if (option == 'u') stop_file = optarg;
  }
  const unsigned long seed = strtoul(argv[optind], NULL, 10) << 20;
  const long least_steps = strtol(argv[optind + 1], NULL, 10);

  MPI_Comm parents = MPI_COMM_NULL;
  MPI_Init(&argc, &argv);
  MPI_Comm_get_parent(&parents);
  join(MPI_COMM_WORLD);
  state.full_size = size;
  const bool will_die = parents == MPI_COMM_NULL && is_doomed(argv + optind + 2);
  if (parents != MPI_COMM_NULL) join_parents(parents);

  for (;;) {
    long total = 0;
    int flag = take_step(seed, &total) ? step_succeeded : 0;
    if (!will_die && state.steps + 1 >= least_steps && (!stop_file || access(stop_file, F_OK) == 0)) flag |= may_end;
    const bool has_lost_nobody = MPIX_Comm_agree(team, &flag) == MPI_SUCCESS;
    state.history =
        (state.history * 1000003) + ((unsigned long)size << 3) + ((unsigned long)flag << 1) + has_lost_nobody;
    if (!has_lost_nobody || !(flag & step_succeeded)) {
      shrink();
      if (replaces) replace_the_dead(argv);
      continue;
    }
    state.total += total;
    if (++state.steps == 1) puts("ready");
    if (flag & may_end) break;
    if (stop_file && state.steps % 4 == 0) usleep(20000);  // many such jobs share a machine
  }
  printf("done %d %ld %ld %lx\n", size, state.steps, state.total, state.history);
  MPI_Finalize();
  return 0;
}
