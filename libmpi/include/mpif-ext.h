!Open MPI declares its extensions in a file of this name.!Ours, the MPIX_ names, are in mpif.h.
