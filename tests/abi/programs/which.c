// Rank 0 prints the world's size and the first word of its library's version, once it has heard from every rank.
// With -DEXTRA='"NAME"' the program also calls that function of its MPI's, if it is given an argument.
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#ifdef EXTRA
void extra(void) __asm__(EXTRA);
#endif

int main(int argc, char** argv) {
  char version[MPI_MAX_LIBRARY_VERSION_STRING];
  int length = 0;
  int rank = 0;
  int one = 1;
  int ranks = 0;
  MPI_Init(&argc, &argv);
#ifdef EXTRA
  if (argc > 1) extra();
#endif
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Get_library_version(version, &length);
  if (rank == 0) printf("%d on %.*s\n", ranks, (int)strcspn(version, " "), version);
  return MPI_Finalize();
}
