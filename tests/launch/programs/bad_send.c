// The last rank sends to a rank that does not exist, under the default error handler.
#include <mpi.h>

int main(void) {
  int rank = 0, size = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (rank == size - 1) MPI_Send(&rank, 1, MPI_INT, 17, 0, MPI_COMM_WORLD);
  return MPI_Finalize();
}
