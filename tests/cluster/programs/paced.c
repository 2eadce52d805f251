// paced STEP...   ranks send to rank 0 at the pace of files, and compute while they wait for one:
//   send:FILE      once FILE exists, each rank but 0 sends a message; rank 1 then prints "sent"
//   receive:FILE   once FILE exists, rank 0 receives one from each, and prints "received"
//   meet:FILE      once FILE exists, a barrier
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void await_file(const char* step) {
  while (access(strchr(step, ':') + 1, F_OK) != 0) usleep(10000);
}

int main(int argc, char** argv) {
  int rank = 0, size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (char** step = argv + 1; *step != NULL; ++step) {
    if (**step == 'm') {
      await_file(*step);
      MPI_Barrier(MPI_COMM_WORLD);
    }
    if (**step == 's' && rank != 0) {
      await_file(*step);
      MPI_Send(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
      if (rank == 1) puts("sent");
    }
    if (**step == 'r' && rank == 0) {
      await_file(*step);
      for (int from = 1, value = 0; from < size; ++from) {
        MPI_Recv(&value, 1, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (value != from) MPI_Abort(MPI_COMM_WORLD, 3);
      }
      puts("received");
    }
  }
  return MPI_Finalize();
}
