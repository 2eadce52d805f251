// The last rank is late for MPI_Finalize. Any rank that leaves it before that one has come fails.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (rank == size - 1) {
    usleep(300000);
    fclose(fopen("came", "w"));
  }
  MPI_Finalize();
  return access("came", F_OK) == 0 ? 0 : 1;
}
