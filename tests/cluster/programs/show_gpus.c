// show_gpus N: spawns N ranks. Each process prints its number among all, its node and its GPUs.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  MPI_Comm others;
  MPI_Comm all;
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_get_parent(&others);
  const int is_child = others != MPI_COMM_NULL;
  if (!is_child) {
    const int children = (int)strtol(argv[1], NULL, 10);
    MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, children, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others, MPI_ERRCODES_IGNORE);
  }
  MPI_Intercomm_merge(others, is_child, &all);
  MPI_Comm_rank(all, &rank);
  const char* gpus = getenv("CUDA_VISIBLE_DEVICES");
  printf("%d %s %s\n", rank, getenv("MPID_NODE"), gpus != NULL ? gpus : "unset");
  MPI_Barrier(all);
  MPI_Finalize();
  return 0;
}
