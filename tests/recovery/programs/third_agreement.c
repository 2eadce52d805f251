// Linked to a program, it runs the shell command in $THIRD_AGREEMENT before that agreement.
#include <mpi.h>
#include <stdlib.h>

int PMPIX_Comm_agree(MPI_Comm comm, int* flag);

int MPIX_Comm_agree(MPI_Comm comm, int* flag) {
  static int agreements = 0;
  const char* command = getenv("THIRD_AGREEMENT");
  // NOLINTNEXTLINE(cert-env33-c): the test writes the command
  if (++agreements == 3 && command != NULL && system(command) != 0) abort();
  return PMPIX_Comm_agree(comm, flag);
}
