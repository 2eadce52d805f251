// libmpi_cxx.so.40: the part of Open MPI 4's C++ classes that its mpi.h does not put into the program.
//
// That header has nearly all methods inline, so each program brings the virtual tables too. This library adds the
// constants and the calls that take a function. The names and layouts are Open MPI's.
#pragma once

#include <mpi.h>

#pragma GCC visibility push(default)

// NOLINTBEGIN(readability-identifier-naming)
namespace MPI {

// A virtual table is used from its third word on.
using VirtualTable = const void* const[];
#define FROM_PROGRAM(name, symbol) [[gnu::weak]] extern VirtualTable name asm("_ZTVN3MPI" symbol "E")
FROM_PROGRAM(cartcomm_table, "8Cartcomm");
FROM_PROGRAM(datatype_table, "8Datatype");
FROM_PROGRAM(errhandler_table, "10Errhandler");
FROM_PROGRAM(graphcomm_table, "9Graphcomm");
FROM_PROGRAM(group_table, "5Group");
FROM_PROGRAM(info_table, "4Info");
FROM_PROGRAM(intercomm_table, "9Intercomm");
FROM_PROGRAM(intracomm_table, "9Intracomm");
FROM_PROGRAM(op_table, "2Op");
FROM_PROGRAM(request_table, "7Request");
FROM_PROGRAM(status_table, "6Status");
FROM_PROGRAM(win_table, "3Win");

template <class Handle>
struct Object {
  const void* const* table;
  Handle handle;
};

// It has a destructor, so it is returned through memory.
struct Errhandler : Object<MPI_Errhandler> {
  ~Errhandler() {}  // NOLINT(modernize-use-equals-default)
};

struct Status : Object<MPI_Status> {};

struct Datatype : Object<MPI_Datatype> {
  void Free();
  static int do_create_keyval(MPI_Type_copy_attr_function* c_copy, MPI_Type_delete_attr_function* c_delete,
                              int (*copy)(const Datatype&, int, void*, const void*, void*, bool&),
                              int (*erase)(Datatype&, int, void*, void*), void* extra_state, int& keyval);
};

// A program has the tables of these two only if it makes such objects.
struct Comm_Null {
  virtual ~Comm_Null() = default;
  MPI_Comm handle = MPI_COMM_NULL;
};

struct File {
  virtual ~File() = default;
  void Close();
  static Errhandler Create_errhandler(void (*function)(File&, int*, ...));
  MPI_File handle = MPI_FILE_NULL;
};

struct Comm : Object<MPI_Comm> {
  Comm();
  explicit Comm(const Comm_Null& other);
  static Errhandler Create_errhandler(void (*function)(Comm&, int*, ...));
  static int do_create_keyval(MPI_Comm_copy_attr_function* c_copy, MPI_Comm_delete_attr_function* c_delete,
                              int (*copy)(const Comm&, int, void*, void*, void*, bool&),
                              int (*erase)(Comm&, int, void*, void*), void* extra_state, int& keyval);
};

struct Win : Object<MPI_Win> {
  void Free();
  static Errhandler Create_errhandler(void (*function)(Win&, int*, ...));
  static int do_create_keyval(MPI_Win_copy_attr_function* c_copy, MPI_Win_delete_attr_function* c_delete,
                              int (*copy)(const Win&, int, void*, void*, void*, bool&),
                              int (*erase)(Win&, int, void*, void*), void* extra_state, int& keyval);
};

struct Exception {
  explicit Exception(int code) : code(code), text(new char[MPI_MAX_ERROR_STRING]) {
    int length = 0;
    MPI_Error_class(code, &error_class);
    MPI_Error_string(code, text, &length);
  }
  Exception(const Exception& other) : Exception(other.code) {}
  ~Exception() { delete[] text; }

  int code;
  char* text;
  int error_class = 0;
};

}  // namespace MPI
// NOLINTEND(readability-identifier-naming)

#pragma GCC visibility pop
