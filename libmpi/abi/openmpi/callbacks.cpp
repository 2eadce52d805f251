// The predefined callbacks of attributes, which are real functions in Open MPI.
#include <mpi.h>

namespace {

int copy_nothing(int* flag) {
  *flag = 0;
  return MPI_SUCCESS;
}

int copy_value(void* value, void* copy, int* flag) {
  *static_cast<void**>(copy) = value;
  *flag = 1;
  return MPI_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_CALLBACKS(PREFIX, Handle)                                                                \
  int PREFIX##_NULL_COPY_FN(Handle, int, void*, void*, void*, int* flag) { return copy_nothing(flag); } \
  int PREFIX##_DUP_FN(Handle, int, void*, void* value, void* copy, int* flag) {                         \
    return copy_value(value, copy, flag);                                                               \
  }                                                                                                     \
  int PREFIX##_NULL_DELETE_FN(Handle, int, void*, void*) { return MPI_SUCCESS; }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_CALLBACKS(OMPI_C_MPI, MPI_Comm)
DEFINE_CALLBACKS(OMPI_C_MPI_COMM, MPI_Comm)
DEFINE_CALLBACKS(OMPI_C_MPI_TYPE, MPI_Datatype)
DEFINE_CALLBACKS(OMPI_C_MPI_WIN, MPI_Win)
