// The procedures that Fortran programs link to: the generated ones, and those that have no C function.
#include "libmpi/fortran/arguments.hpp"
#include "libmpi/fortran/sections.hpp"
#include "libmpi/fortran/texts.hpp"

namespace mpid::fortran {

#pragma GCC visibility push(default)
extern "C" {

// The call itself is what matters: the compiler must assume that it changes the variable.
void pmpi_f_sync_reg_(void* /*variable*/) {}
ALIAS(mpi_f_sync_reg_, pmpi_f_sync_reg_);

// The predefined callbacks. Those of MPI_KEYVAL_CREATE have INTEGER values, the others address-sized ones.

void mpi_null_copy_fn_(void* /*owner*/, void* /*keyval*/, void* /*extra_state*/, void* /*value*/, void* /*copy*/,
                       int* flag, MPI_Fint* ierror) {
  *flag = 0;
  *ierror = MPI_SUCCESS;
}

void mpi_dup_fn_(void* /*owner*/, void* /*keyval*/, void* /*extra_state*/, const MPI_Fint* value, MPI_Fint* copy,
                 int* flag, MPI_Fint* ierror) {
  *copy = *value;
  *flag = 1;
  *ierror = MPI_SUCCESS;
}

void mpi_comm_dup_fn_(void* /*owner*/, void* /*keyval*/, void* /*extra_state*/, const MPI_Aint* value, MPI_Aint* copy,
                      int* flag, MPI_Fint* ierror) {
  *copy = *value;
  *flag = 1;
  *ierror = MPI_SUCCESS;
}

void mpi_null_delete_fn_(void* /*owner*/, void* /*keyval*/, void* /*value*/, void* /*extra_state*/, MPI_Fint* ierror) {
  *ierror = MPI_SUCCESS;
}

ALIAS(mpi_comm_null_copy_fn_, mpi_null_copy_fn_);
ALIAS(mpi_type_null_copy_fn_, mpi_null_copy_fn_);
ALIAS(mpi_win_null_copy_fn_, mpi_null_copy_fn_);
ALIAS(mpi_type_dup_fn_, mpi_comm_dup_fn_);
ALIAS(mpi_win_dup_fn_, mpi_comm_dup_fn_);
ALIAS(mpi_comm_null_delete_fn_, mpi_null_delete_fn_);
ALIAS(mpi_type_null_delete_fn_, mpi_null_delete_fn_);
ALIAS(mpi_win_null_delete_fn_, mpi_null_delete_fn_);

// These are recognised by their addresses, and never called.
void mpi_conversion_fn_null_() {}
void mpi_conversion_fn_null_c_() {}

// The operators of other MPIs' modules.
[[gnu::visibility("hidden")]] int handles_are_equal(const MPI_Fint* a, const MPI_Fint* b) noexcept {
  return *a == *b ? 1 : 0;
}
[[gnu::visibility("hidden")]] int handles_differ(const MPI_Fint* a, const MPI_Fint* b) noexcept {
  return *a != *b ? 1 : 0;
}

#include "fortran_calls.inc"
}
#pragma GCC visibility pop

}  // namespace mpid::fortran
