// libmpi_cxx.so.40. In C++, Open MPI 4's mpi.h brings in the bindings that MPI 3 removed, and every program then
// imports the five symbols below, even if it calls only the C functions. A program that uses those bindings imports
// more, such as MPI::COMM_WORLD, and so never loads this library.
#include <mpi.h>

#pragma GCC visibility push(default)

namespace MPI {  // NOLINT(readability-identifier-naming): the names are Open MPI's, as are the layouts

// NOLINTBEGIN(readability-identifier-naming)
struct Comm {
  Comm();
  const void* virtual_table;
  MPI_Comm handle;
};

struct Datatype {
  void Free();
  const void* virtual_table;
  MPI_Datatype handle;
};

struct Win {
  void Free();
  const void* virtual_table;
  MPI_Win handle;
};
// NOLINTEND(readability-identifier-naming)

Comm::Comm() : handle(MPI_COMM_NULL) {}
void Datatype::Free() { MPI_Type_free(&handle); }
void Win::Free() { MPI_Win_free(&handle); }

}  // namespace MPI

// MPI::Op::Init() calls these two. Its callback needs the classes that this library lacks.
extern "C" void ompi_op_set_cxx_callback(MPI_Op /*op*/, MPI_User_function* /*function*/) {
  MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_UNSUPPORTED_OPERATION);
}

extern "C" void ompi_mpi_cxx_op_intercept() { ompi_op_set_cxx_callback(MPI_OP_NULL, nullptr); }

#pragma GCC visibility pop
