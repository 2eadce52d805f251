// A status has the same layout in C and in both Fortran forms, in every ABI.
#include <cstring>

#include "libmpi/abi/abi.hpp"

namespace mpid::bindings {
namespace {

static_assert(sizeof(MPI_Status) == MPI_F_STATUS_SIZE * sizeof(MPI_Fint));

void require_status(const void* status) {
  const void* const no_status[] = {nullptr,
                                   MPI_STATUS_IGNORE,
                                   MPI_F_STATUS_IGNORE,
                                   MPI_F_STATUSES_IGNORE,
                                   MPI_F08_STATUS_IGNORE,
                                   MPI_F08_STATUSES_IGNORE};
  for (const void* none : no_status) {
    if (status == none) fail(ErrorCode::arg, "a status is null or MPI_STATUS_IGNORE");
  }
}

void copy_status(const void* from, void* to) {
  require_status(from);
  require_status(to);
  std::memmove(to, from, sizeof(MPI_Status));
}

void mpi_status_c2f(const MPI_Status* from, MPI_Fint* to) { copy_status(from, to); }
void mpi_status_f2c(const MPI_Fint* from, MPI_Status* to) { copy_status(from, to); }
void mpi_status_c2f08(const MPI_Status* from, MPI_F08_status* to) { copy_status(from, to); }
void mpi_status_f082c(const MPI_F08_status* from, MPI_Status* to) { copy_status(from, to); }
void mpi_status_f2f08(const MPI_Fint* from, MPI_F08_status* to) { copy_status(from, to); }
void mpi_status_f082f(const MPI_F08_status* from, MPI_Fint* to) { copy_status(from, to); }

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/status_conversions.inc"
