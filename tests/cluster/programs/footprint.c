// Rank 0 prints the bytes of heap that it takes for a duplicate of the world that has run a collective, and for a
// window in which each rank has dealt with its two neighbours.
#include <malloc.h>
#include <mpi.h>
#include <stdio.h>

enum { count = 20 };

static long heap_bytes(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  return (long)mallinfo2().uordblks;
}

static void use_communicator(void) {
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Barrier(comm);
}

static void use_window(MPI_Win* window, int rank, int size) {
  static int exposed[2];
  MPI_Win_create(exposed, sizeof exposed, sizeof *exposed, MPI_INFO_NULL, MPI_COMM_WORLD, window);
  MPI_Win_lock_all(0, *window);
  MPI_Put(&rank, 1, MPI_INT, (rank + 1) % size, 0, 1, MPI_INT, *window);
  MPI_Put(&rank, 1, MPI_INT, (rank + size - 1) % size, 1, 1, MPI_INT, *window);
  MPI_Win_unlock_all(*window);
}

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Win windows[count + 1];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  use_window(&windows[count], rank, size);  // so that the links exist
  const long first = heap_bytes();
  for (int i = 0; i < count; ++i) use_communicator();
  const long second = heap_bytes();
  for (int i = 0; i < count; ++i) use_window(&windows[i], rank, size);
  const long third = heap_bytes();
  if (rank == 0) printf("%ld %ld\n", (second - first) / count, (third - second) / count);
  for (int i = 0; i <= count; ++i) MPI_Win_free(&windows[i]);
  MPI_Finalize();
}
