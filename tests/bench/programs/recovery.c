// Fault tolerance. It prints microseconds:
//
//   recovery agree    of an agreement while nothing fails
//   recovery shrink   from the last rank's death until all others have a communicator without it
#include <signal.h>
#include <time.h>

#include "benchmark.h"
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

static int flag;

static void agree(void) {
  flag = ~(1 << (rank % 2));
  MPIX_Comm_agree(MPI_COMM_WORLD, &flag);
}

static bool verify_flag(void) { return flag == ~3; }

// MPI_Wtime may count from each rank's own start.
static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + ((double)time.tv_nsec / 1e9);
}

static void time_shrinking(void) {
  volatile double* died_at = map_shared(sizeof(double));
  MPI_Comm survivors;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  agree();
  if (rank == size - 1) {
    usleep(100000);  // until the others wait
    *died_at = now();
    (void)raise(SIGKILL);
  }
  require(MPI_Barrier(MPI_COMM_WORLD) != MPI_SUCCESS, "the barrier has passed a dead rank");
  MPIX_Comm_revoke(MPI_COMM_WORLD);
  require(MPIX_Comm_shrink(MPI_COMM_WORLD, &survivors) == MPI_SUCCESS, "cannot shrink");
  const double elapsed = now() - *died_at;
  usleep(200000);  // leaves the cores to those that are not done yet
  double slowest = 0;
  int count = 0;
  MPI_Comm_size(survivors, &count);
  require(count == size - 1, "wrong survivors");
  MPI_Allreduce(&elapsed, &slowest, 1, MPI_DOUBLE, MPI_MAX, survivors);
  if (rank == 0) printf("%.4g\n", microseconds(slowest));
}

int main(int argc, char** argv) {
  static const struct Test agreement = {"agree", make_plain_buffers, agree, verify_flag, microseconds};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  require(argc == 2 && size >= 2, "needs agree or shrink, and at least 2 ranks");
  strcmp(argv[1], "agree") == 0 ? run_by_hand(&agreement, 0.3) : time_shrinking();
  MPI_Finalize();
  return 0;
}
