// Names that are variables or functions in MPICH's mpi.h, and constants in the other ABIs.
#include <mpi.h>

#pragma GCC visibility push(default)

extern int* const unweighted asm("MPI_UNWEIGHTED");
extern int* const weights_empty asm("MPI_WEIGHTS_EMPTY");
extern MPI_T_pvar_handle const all_handles asm("MPI_T_PVAR_ALL_HANDLES");  // NOLINT(misc-misplaced-const)

// What its library of C++ classes calls.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" void MPII_Op_set_cxx(MPI_Op op, void* proxy) { PMPIX_Cxx_op(op, proxy, nullptr); }
extern "C" void MPII_Errhandler_set_cxx(MPI_Errhandler errhandler, void* proxy) {
  PMPIX_Cxx_errhandler(errhandler, proxy);
}
extern "C" void MPII_Keyval_set_proxy(int keyval, void* copy, void* erase) { PMPIX_Cxx_keyval(keyval, copy, erase); }
// NOLINTEND(readability-identifier-naming)

#pragma GCC visibility pop

int* const unweighted = MPI_UNWEIGHTED;
int* const weights_empty = MPI_WEIGHTS_EMPTY;
MPI_T_pvar_handle const all_handles = MPI_T_PVAR_ALL_HANDLES;  // NOLINT(misc-misplaced-const)

int MPIR_Dup_fn(int /*handle*/, int /*keyval*/, void* /*extra_state*/, void* value, void* copy, int* flag) {
  *static_cast<void**>(copy) = value;
  *flag = 1;
  return MPI_SUCCESS;
}
