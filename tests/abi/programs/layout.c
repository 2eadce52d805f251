// Prints what only the launcher can have told the library: each rank's program and neighbours, and a published name.
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  char port[MPI_MAX_PORT_NAME] = "";
  int rank = 0;
  int neighbours = 0;
  int found = 0;
  int* program = NULL;
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, (void*)&program, &found);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_size(node, &neighbours);
  MPI_Comm_free(&node);

  if (rank == 0) MPI_Publish_name("harbour", MPI_INFO_NULL, "pier-7");
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Lookup_name("harbour", MPI_INFO_NULL, port);
  printf("rank %d program %d neighbours %d port %s\n", rank, found ? *program : -1, neighbours, port);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0 && (MPI_Unpublish_name("harbour", MPI_INFO_NULL, "pier-7") != MPI_SUCCESS ||
                    MPI_Lookup_name("harbour", MPI_INFO_NULL, port) == MPI_SUCCESS)) {
    printf("still published\n");
  }
  return MPI_Finalize();
}
