// Fortran's MPI_IN_PLACE and its like are variables in common blocks, which the library knows by their addresses.
// A program has its own copy of the blocks, so these are only ever reached through the dynamic linker.
#pragma once

#include <mpi.h>

namespace mpid::fortran {

struct Sentinels {
  const void* bottom;
  const void* in_place;
  const void* buffer_automatic;
  const void* unweighted;
  const void* weights_empty;
  const void* errcodes_ignore;
  const void* argv_null;
  const void* argvs_null;
  MPI_Fint* status_ignore;
  MPI_Fint* statuses_ignore;
};

extern const Sentinels sentinels;

}  // namespace mpid::fortran
