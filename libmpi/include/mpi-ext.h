/* Open MPI declares its extensions in a header of this name. Ours, the MPIX_ names, are in mpi.h. */
#include <mpi.h>
