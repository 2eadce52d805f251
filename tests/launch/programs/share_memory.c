/* The ranks read each other's parts of a shared window, and run enough collectives for these to get shared memory too.
 * Each prints how many such mappings it has. With an argument they are not dumpable, and have no capabilities. */
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../mpi/check.h"

static int shared_mappings(void) {
  char line[512];
  int count = 0;
  FILE* maps = fopen("/proc/self/maps", "r");
  CHECK(maps);
  while (fgets(line, sizeof line, maps)) count += strstr(line, "mpid-shared") != NULL;
  (void)fclose(maps);
  return count;
}

int main(int argc, char** argv) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  const struct __user_cap_data_struct none[2] = {{0}};
  if (argc > 1) CHECK(syscall(SYS_capset, &header, none) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0);
  MPI_Init(&argc, &argv);
  const int mappings_before = shared_mappings();
  const int rank = rank_in(MPI_COMM_WORLD);
  const int size = size_of(MPI_COMM_WORLD);
  MPI_Win window;
  int* own = NULL;
  MPI_Win_allocate_shared(sizeof *own, sizeof *own, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&own, &window);
  *own = 10 + rank;
  MPI_Win_fence(0, window);
  for (int other = 0; other < size; ++other) CHECK_EQUAL(own[other - rank], 10 + other);
  for (int turn = 0; turn < 100; ++turn) {
    int sum = turn;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQUAL(sum, turn * size);
  }
  printf("%d\n", shared_mappings() - mappings_before);
  MPI_Win_free(&window);
  return MPI_Finalize();
}
