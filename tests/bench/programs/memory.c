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

// The buffers are not the library's, so they are freed before its memory is measured.
static void exchange(void) {
  const size_t length = (size_t)size * bytes;
  unsigned char* memory = mmap(NULL, 2 * length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(memory != MAP_FAILED, "out of memory");
  memset(memory, pattern(rank, 0), length);
  received = memory + length;
  MPI_Alltoall(memory, bytes, MPI_BYTE, received, bytes, MPI_BYTE, MPI_COMM_WORLD);
  for (int sender = 0; sender < size; sender++) require(holds((size_t)sender * bytes, sender, 0, 1), "wrong data");
  munmap(memory, 2 * length);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  require(argc == 2, "the argument is BYTES");
  bytes = (int)strtol(argv[1], NULL, 10);
  if (bytes > 0) exchange();
  MPI_Barrier(MPI_COMM_WORLD);
  const double own = own_mebibytes();
  double sum = 0;
  MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);  // no rank leaves before all have looked
  if (rank == 0) printf("%g\n", sum / size);
  MPI_Finalize();
  return 0;
}
