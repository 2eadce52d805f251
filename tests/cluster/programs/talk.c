// talk pairs        every rank swaps a message with every other, and prints "RANK SIZE NODE"
// talk until FILE   rank 0 prints "ready"; then the ranks keep swapping until FILE exists
// talk feed         rank 0 spreads its standard input, and every rank prints the number and the sum of the bytes
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int rank;
static int size;

static void swap_with_all(void) {
  for (int step = 1; step < size; ++step) {
    const int from = (rank + size - step) % size;
    int received = -1;
    MPI_Sendrecv(&rank, 1, MPI_INT, (rank + step) % size, 0, &received, 1, MPI_INT, from, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    if (received != from) MPI_Abort(MPI_COMM_WORLD, 3);
  }
}

static void talk_until(const char* path) {
  swap_with_all();
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) puts("ready");
  for (int done = 0; !done; usleep(20000)) {
    swap_with_all();
    done = access(path, F_OK) == 0;
    MPI_Bcast(&done, 1, MPI_INT, 0, MPI_COMM_WORLD);
  }
}

static void feed(void) {
  static unsigned char block[1 << 16];
  long bytes = 0;
  long sum = 0;
  for (int count = 1; count > 0; bytes += count) {
    if (rank == 0) count = (int)fread(block, 1, sizeof block, stdin);
    MPI_Bcast(&count, 1, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Bcast(block, count, MPI_BYTE, 0, MPI_COMM_WORLD);
    for (int place = 0; place < count; ++place) sum += block[place];
  }
  printf("%ld %ld\n", bytes, sum);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (argc > 2 && strcmp(argv[1], "until") == 0) talk_until(argv[2]);
  if (argc > 1 && strcmp(argv[1], "feed") == 0) feed();
  if (argc > 1 && strcmp(argv[1], "pairs") == 0) {
    swap_with_all();
    printf("%d %d %s\n", rank, size, getenv("MPID_NODE"));
  }
  MPI_Finalize();
  return 0;
}
