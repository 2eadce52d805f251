// The functions that MPI 3 removed. Open MPI and MPICH still have them, so old programs import them.
#include "libmpi/abi/abi.hpp"

namespace mpid::bindings {
namespace {

int mpi_address(void* location, MPI_Aint* address) noexcept { return PMPI_Get_address(location, address); }

int mpi_errhandler_create(MPI_Comm_errhandler_function* function, MPI_Errhandler* handler) noexcept {
  return PMPI_Comm_create_errhandler(function, handler);
}

int mpi_errhandler_get(MPI_Comm comm, MPI_Errhandler* handler) noexcept {
  return PMPI_Comm_get_errhandler(comm, handler);
}

int mpi_errhandler_set(MPI_Comm comm, MPI_Errhandler handler) noexcept {
  return PMPI_Comm_set_errhandler(comm, handler);
}

int mpi_type_extent(MPI_Datatype type, MPI_Aint* extent) noexcept {
  MPI_Aint lower_bound = 0;
  return PMPI_Type_get_extent(type, &lower_bound, extent);
}

int mpi_type_lb(MPI_Datatype type, MPI_Aint* lower_bound) noexcept {
  MPI_Aint extent = 0;
  return PMPI_Type_get_extent(type, lower_bound, &extent);
}

int mpi_type_ub(MPI_Datatype type, MPI_Aint* upper_bound) noexcept {
  MPI_Aint extent = 0;
  const int code = PMPI_Type_get_extent(type, upper_bound, &extent);
  if (code == MPI_SUCCESS) *upper_bound += extent;
  return code;
}

int mpi_type_hindexed(int count, int* lengths, MPI_Aint* displacements, MPI_Datatype old, MPI_Datatype* made) noexcept {
  return PMPI_Type_create_hindexed(count, lengths, displacements, old, made);
}

int mpi_type_hvector(int count, int length, MPI_Aint stride, MPI_Datatype old, MPI_Datatype* made) noexcept {
  return PMPI_Type_create_hvector(count, length, stride, old, made);
}

int mpi_type_struct(int count, int* lengths, MPI_Aint* displacements, MPI_Datatype* old, MPI_Datatype* made) noexcept {
  return PMPI_Type_create_struct(count, lengths, displacements, old, made);
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/removed.inc"
