// memory BYTES: prints the ranks' mean proportional set size in MiB, after an all-to-all of BYTES a pair unless that is
// 0.
#include "benchmark.h"

static double own_mebibytes(void) {
  FILE* file = fopen("/proc/self/smaps_rollup", "r");
  require(file, "cannot read /proc/self/smaps_rollup");
  char line[256] = "";
  while (strncmp(line, "Pss:", 4) != 0) require(fgets(line, sizeof line, file), "the kernel states no Pss");
  (void)fclose(file);
  return strtod(line + 4, NULL) / 1024;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  require(argc == 2, "the argument is BYTES");
  bytes = (int)strtol(argv[1], NULL, 10);
  make_buffers((size_t)size * bytes, (size_t)size * bytes);
  if (bytes > 0) MPI_Alltoall(sent, bytes, MPI_BYTE, received, bytes, MPI_BYTE, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
  const double own = own_mebibytes();
  double sum = 0;
  MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);  // no rank leaves before all have looked
  if (rank == 0) printf("%g\n", sum / size);
  MPI_Finalize();
  return 0;
}
