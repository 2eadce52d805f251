// The calls that take a function. Each gives MPI one of its own, which turns handles into objects.
#include <exception>
#include <forward_list>
#include <memory>
#include <mutex>
#include <utility>

#include "libmpi/abi/openmpi/cxx/classes.hpp"

namespace {

using namespace MPI;

Datatype object_of(MPI_Datatype type) { return {{&datatype_table[2], type}}; }
Win object_of(MPI_Win window) { return {{&win_table[2], window}}; }

File object_of(MPI_File handle) {
  File file;
  file.handle = handle;
  return file;
}

Comm object_of(MPI_Comm handle) {
  int is_inter = 0;
  int topology = MPI_UNDEFINED;
  PMPI_Comm_test_inter(handle, &is_inter);
  PMPI_Topo_test(handle, &topology);
  Comm comm;
  comm.handle = handle;
  comm.table = is_inter != 0           ? &intercomm_table[2]
               : topology == MPI_CART  ? &cartcomm_table[2]
               : topology == MPI_GRAPH ? &graphcomm_table[2]
                                       : &intracomm_table[2];
  return comm;
}

// MPI does not say when it is done with a key's or a representation's state.
template <class State>
State* kept(const State& state) {
  static std::mutex mutex;
  static auto& all = *new std::forward_list<State>;
  const std::scoped_lock lock{mutex};
  return &all.emplace_front(state);
}

thread_local std::exception_ptr thrown_by_handler;

[[noreturn]] void throw_for(int code) {
  if (thrown_by_handler) std::rethrow_exception(std::exchange(thrown_by_handler, nullptr));
  throw Exception{code};
}

[[gnu::constructor]] void offer_exceptions() { PMPIX_Cxx_throw(reinterpret_cast<void*>(throw_for), 0); }

// What a handler throws cannot pass through the library, so it is thrown again as the call returns.
template <class Class>
Errhandler create_handler(auto create, void (*function)(Class&, int*, ...)) {
  void (*const handle)(decltype(Class::handle), int, void*) = [](auto target, int code, void* users) {
    try {
      Class object = object_of(target);
      reinterpret_cast<decltype(function)>(users)(object, &code);
    } catch (...) {
      thrown_by_handler = std::current_exception();
      PMPIX_Cxx_throw(nullptr, 1);
    }
  };
  Errhandler handler{{&errhandler_table[2], MPI_ERRHANDLER_NULL}};
  create(handle, nullptr, reinterpret_cast<void*>(function), &handler.handle);
  return handler;
}

// Each of the two functions is given for C or for C++.
template <class Class>
int create_keyval(auto create, auto* c_copy, auto* c_delete, auto* copy, int (*erase)(Class&, int, void*, void*),
                  void* extra_state, int& keyval) {
  using Handle = decltype(Class::handle);
  struct Functions {
    decltype(c_copy) copy_in_c;
    decltype(c_delete) delete_in_c;
    decltype(copy) copy_in_cxx;
    decltype(erase) delete_in_cxx;
    void* state;
  };
  const auto on_copy = [](Handle owner, int key, void* state, void* value, void* result, int* flag) {
    const auto& given = *static_cast<Functions*>(state);
    if (given.copy_in_c != nullptr) return given.copy_in_c(owner, key, given.state, value, result, flag);
    bool is_copied = false;
    const int code = given.copy_in_cxx != nullptr
                         ? given.copy_in_cxx(object_of(owner), key, given.state, value, result, is_copied)
                         : MPI_SUCCESS;
    *flag = is_copied ? 1 : 0;
    return code;
  };
  const auto on_delete = [](Handle owner, int key, void* value, void* state) {
    const auto& given = *static_cast<Functions*>(state);
    if (given.delete_in_c != nullptr) return given.delete_in_c(owner, key, value, given.state);
    Class object = object_of(owner);
    return given.delete_in_cxx != nullptr ? given.delete_in_cxx(object, key, value, given.state) : MPI_SUCCESS;
  };
  return create(on_copy, on_delete, &keyval, kept(Functions{c_copy, c_delete, copy, erase, extra_state}));
}

using Conversion = void(void*, Datatype&, int, void*, MPI_Offset, void*);
using Extent = void(const Datatype&, MPI_Aint&, void*);

int convert(MPI_Datarep_conversion_function* function, auto... arguments) { return function(arguments...); }

int convert(Conversion* function, void* in_memory, MPI_Datatype type, auto... arguments) {
  Datatype object = object_of(type);
  function(in_memory, object, arguments...);
  return MPI_SUCCESS;
}

template <class Read, class Write>
void register_representation(const char* name, Read* read, Write* write, Extent* extent, void* extra_state) {
  struct Functions {
    Read* read;
    Write* write;
    Extent* extent;
    void* state;
  };
  const auto on_read = [](void* in_memory, MPI_Datatype type, int count, void* in_file, MPI_Offset at, void* state) {
    const auto& given = *static_cast<Functions*>(state);
    return convert(given.read, in_memory, type, count, in_file, at, given.state);
  };
  const auto on_write = [](void* in_memory, MPI_Datatype type, int count, void* in_file, MPI_Offset at, void* state) {
    const auto& given = *static_cast<Functions*>(state);
    return convert(given.write, in_memory, type, count, in_file, at, given.state);
  };
  const auto on_extent = [](MPI_Datatype type, MPI_Aint* result, void* state) -> int {
    const auto& given = *static_cast<Functions*>(state);
    given.extent(object_of(type), *result, given.state);
    return MPI_SUCCESS;
  };
  MPI_Register_datarep(name, read != nullptr ? +on_read : nullptr, write != nullptr ? +on_write : nullptr, on_extent,
                       kept(Functions{read, write, extent, extra_state}));
}

void reduce(void* in, void* inout, int count, MPI_Datatype type, void* users) {
  reinterpret_cast<void (*)(const void*, void*, int, const Datatype&)>(users)(in, inout, count, object_of(type));
}

// MPI::Grequest::Start() has made it with new.
struct RequestFunctions {
  void* state;
  int (*query)(void*, Status&);
  int (*free)(void*);
  int (*cancel)(void*, bool);
};

}  // namespace

#pragma GCC visibility push(default)

// NOLINTBEGIN(readability-identifier-naming)
namespace MPI {

void InitializeIntercepts() {}

// The constructor of the program's own class sets the table.
Comm::Comm() : Object{nullptr, MPI_COMM_NULL} {}
Comm::Comm(const Comm_Null& other) : Object{nullptr, other.handle} {}

void Datatype::Free() { MPI_Type_free(&handle); }
void File::Close() { MPI_File_close(&handle); }
void Win::Free() { MPI_Win_free(&handle); }

Errhandler Comm::Create_errhandler(void (*function)(Comm&, int*, ...)) {
  return create_handler(MPIX_Comm_create_errhandler_x, function);
}
Errhandler File::Create_errhandler(void (*function)(File&, int*, ...)) {
  return create_handler(MPIX_File_create_errhandler_x, function);
}
Errhandler Win::Create_errhandler(void (*function)(Win&, int*, ...)) {
  return create_handler(MPIX_Win_create_errhandler_x, function);
}

int Comm::do_create_keyval(MPI_Comm_copy_attr_function* c_copy, MPI_Comm_delete_attr_function* c_delete,
                           int (*copy)(const Comm&, int, void*, void*, void*, bool&),
                           int (*erase)(Comm&, int, void*, void*), void* extra_state, int& keyval) {
  return create_keyval(MPI_Comm_create_keyval, c_copy, c_delete, copy, erase, extra_state, keyval);
}

int Datatype::do_create_keyval(MPI_Type_copy_attr_function* c_copy, MPI_Type_delete_attr_function* c_delete,
                               int (*copy)(const Datatype&, int, void*, const void*, void*, bool&),
                               int (*erase)(Datatype&, int, void*, void*), void* extra_state, int& keyval) {
  return create_keyval(MPI_Type_create_keyval, c_copy, c_delete, copy, erase, extra_state, keyval);
}

int Win::do_create_keyval(MPI_Win_copy_attr_function* c_copy, MPI_Win_delete_attr_function* c_delete,
                          int (*copy)(const Win&, int, void*, void*, void*, bool&),
                          int (*erase)(Win&, int, void*, void*), void* extra_state, int& keyval) {
  return create_keyval(MPI_Win_create_keyval, c_copy, c_delete, copy, erase, extra_state, keyval);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define REGISTER_DATAREP(Read, Write)                                                                                  \
  void Register_datarep(const char* name, Read* read, Write* write, void (*extent)(const Datatype&, MPI_Aint&, void*), \
                        void* extra_state) {                                                                           \
    register_representation(name, read, write, extent, extra_state);                                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)
REGISTER_DATAREP(Conversion, Conversion)
REGISTER_DATAREP(Conversion, MPI_Datarep_conversion_function)
REGISTER_DATAREP(MPI_Datarep_conversion_function, Conversion)
REGISTER_DATAREP(MPI_Datarep_conversion_function, MPI_Datarep_conversion_function)

}  // namespace MPI
// NOLINTEND(readability-identifier-naming)

extern "C" {

// MPI::Op::Init() creates the operation with the first, which the second then replaces.
void ompi_mpi_cxx_op_intercept() {}
void ompi_op_set_cxx_callback(MPI_Op op, void* function) {
  PMPIX_Cxx_op(op, reinterpret_cast<void*>(reduce), function);
}

int ompi_mpi_cxx_grequest_query_fn_intercept(void* state, MPI_Status* status) {
  const auto& given = *static_cast<RequestFunctions*>(state);
  Status object{{&status_table[2], *status}};
  const int code = given.query(given.state, object);
  *status = object.handle;
  return code;
}

int ompi_mpi_cxx_grequest_free_fn_intercept(void* state) {
  const std::unique_ptr<RequestFunctions> given{static_cast<RequestFunctions*>(state)};
  return given->free(given->state);
}

int ompi_mpi_cxx_grequest_cancel_fn_intercept(void* state, int is_complete) {
  const auto& given = *static_cast<RequestFunctions*>(state);
  return given.cancel(given.state, is_complete != 0);
}
}

#pragma GCC visibility pop
