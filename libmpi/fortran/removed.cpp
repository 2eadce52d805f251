// The procedures that MPI 3 removed, which Open MPI and MPICH still have. Their addresses and extents are INTEGERs.
#include "libmpi/fortran/arguments.hpp"

namespace mpid::fortran {
namespace {

class Displacements {
 public:
  Displacements(const int* displacements, int count) : widened_(std::max(count, 0)) {
    std::copy_n(displacements, std::max(count, 0), widened_.data());
  }
  operator const MPI_Aint*() const { return widened_.data(); }

 private:
  Scratch<MPI_Aint> widened_;
};

void query_type(int (*query)(MPI_Datatype, MPI_Aint*), MPI_Fint type, int* result, MPI_Fint* ierror) {
  MPI_Aint wide = 0;
  *ierror = query(Datatype::to_c(type), &wide);
  *result = static_cast<int>(wide);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// Only the low bits fit, so only the difference of two nearby addresses has a meaning.
void pmpi_address_(void* location, int* address, MPI_Fint* ierror) {
  MPI_Aint wide = 0;
  *ierror = PMPI_Get_address(address_of(location), &wide);
  *address = static_cast<int>(wide);
}

void pmpi_errhandler_create_(MPIX_Procedure* function, MPI_Fint* handler, MPI_Fint* ierror) {
  *ierror = PMPIX_Fortran_Comm_create_errhandler(function, Handle<Errhandler>(handler));
}

void pmpi_errhandler_get_(const MPI_Fint* comm, MPI_Fint* handler, MPI_Fint* ierror) {
  *ierror = PMPI_Comm_get_errhandler(Comm::to_c(*comm), Handle<Errhandler>(handler));
}

void pmpi_errhandler_set_(const MPI_Fint* comm, const MPI_Fint* handler, MPI_Fint* ierror) {
  *ierror = PMPI_Comm_set_errhandler(Comm::to_c(*comm), Errhandler::to_c(*handler));
}

void pmpi_type_extent_(const MPI_Fint* type, int* extent, MPI_Fint* ierror) {
  query_type(PMPI_Type_extent, *type, extent, ierror);
}
void pmpi_type_lb_(const MPI_Fint* type, int* bound, MPI_Fint* ierror) {
  query_type(PMPI_Type_lb, *type, bound, ierror);
}
void pmpi_type_ub_(const MPI_Fint* type, int* bound, MPI_Fint* ierror) {
  query_type(PMPI_Type_ub, *type, bound, ierror);
}

void pmpi_type_hindexed_(const int* count, const int* lengths, const int* displacements, const MPI_Fint* old,
                         MPI_Fint* made, MPI_Fint* ierror) {
  *ierror = PMPI_Type_create_hindexed(*count, lengths, Displacements(displacements, *count), Datatype::to_c(*old),
                                      Handle<Datatype>(made));
}

void pmpi_type_hvector_(const int* count, const int* length, const int* stride, const MPI_Fint* old, MPI_Fint* made,
                        MPI_Fint* ierror) {
  *ierror = PMPI_Type_create_hvector(*count, *length, *stride, Datatype::to_c(*old), Handle<Datatype>(made));
}

void pmpi_type_struct_(const int* count, const int* lengths, const int* displacements, const MPI_Fint* old,
                       MPI_Fint* made, MPI_Fint* ierror) {
  *ierror = PMPI_Type_create_struct(*count, lengths, Displacements(displacements, *count),
                                    InputHandles<Datatype>(old, *count), Handle<Datatype>(made));
}

ALIAS(mpi_address_, pmpi_address_);
ALIAS(mpi_errhandler_create_, pmpi_errhandler_create_);
ALIAS(mpi_errhandler_get_, pmpi_errhandler_get_);
ALIAS(mpi_errhandler_set_, pmpi_errhandler_set_);
ALIAS(mpi_type_extent_, pmpi_type_extent_);
ALIAS(mpi_type_lb_, pmpi_type_lb_);
ALIAS(mpi_type_ub_, pmpi_type_ub_);
ALIAS(mpi_type_hindexed_, pmpi_type_hindexed_);
ALIAS(mpi_type_hvector_, pmpi_type_hvector_);
ALIAS(mpi_type_struct_, pmpi_type_struct_);
}
#pragma GCC visibility pop

}  // namespace mpid::fortran
