#include "libmpi/bindings/attributes.hpp"

#include "libmpi/attached/error_codes.hpp"
#include "libmpi/comm/communicator.hpp"
#include "libmpi/datatype/datatype.hpp"
#include "libmpi/p2p/losses.hpp"
#include "libmpi/p2p/processes.hpp"

namespace mpid::bindings {
namespace {

// The predefined attributes, which every communicator has, by the address that users get. Null for any other key.
const int* environment_attribute(int keyval) {
  static const int tag_bound = comm::largest_tag;
  static const int host = MPI_PROC_NULL;
  static const int io_rank = MPI_ANY_SOURCE;
  static const int clock_is_global = 0;
  static const int app_number = static_cast<int>(p2p::welcome().app_number);
  static const int universe_size = static_cast<int>(p2p::welcome().universe_size);
  static int last_used_code = 0;
  if (keyval == MPI_TAG_UB) return &tag_bound;
  if (keyval == MPI_HOST) return &host;
  if (keyval == MPI_IO) return &io_rank;
  if (keyval == MPI_WTIME_IS_GLOBAL) return &clock_is_global;
  if (keyval == MPI_APPNUM) return &app_number;
  if (keyval == MPI_UNIVERSE_SIZE) return &universe_size;
  static const int outlives_losses = p2p::outlives_losses() ? 1 : 0;
  if (keyval == MPI_FT) return &outlives_losses;
  if (keyval != MPI_LASTUSEDCODE) return nullptr;
  last_used_code = std::max<int>(MPI_ERR_LASTCODE, abi_error(attached::last_error_class()));
  return &last_used_code;
}

void mpi_comm_create_keyval(MPI_Comm_copy_attr_function* copy_fn, MPI_Comm_delete_attr_function* delete_fn, int* keyval,
                            void* extra_state) {
  give_keyval(ObjectKind::communicator, copy_callback<MPI_Comm>(copy_fn, MPI_COMM_DUP_FN, extra_state),
              delete_callback<MPI_Comm>(delete_fn, extra_state), keyval);
}

void mpi_comm_free_keyval(int* keyval) { free_keyval(ObjectKind::communicator, keyval); }

void mpi_comm_set_attr(MPI_Comm comm, int keyval, void* value) {
  set_attribute(checked<comm::Communicator>(comm), keyval, value);
}

void mpi_comm_get_attr(MPI_Comm comm, int keyval, void* value, int* flag) {
  const auto& communicator = checked<comm::Communicator>(comm);
  if (keyval == MPI_UNIVERSE_SIZE && p2p::welcome().universe_size <= p2p::world_size()) {
    // It is left unset if no slot is free, since programs would wrongly conclude that they cannot spawn.
    store_attribute(value, flag, std::nullopt);
  } else if (const int* predefined = environment_attribute(keyval)) {
    store_attribute(value, flag, predefined);
  } else {
    get_attribute(communicator, keyval, value, flag);
  }
}

void mpi_comm_delete_attr(MPI_Comm comm, int keyval) { delete_attribute(checked<comm::Communicator>(comm), keyval); }

void mpi_comm_set_name(MPI_Comm comm, const char* name) { set_name(checked<comm::Communicator>(comm), name); }

void mpi_comm_get_name(MPI_Comm comm, char* name, int* resultlen) {
  get_name(comm == MPI_COMM_NULL ? "MPI_COMM_NULL" : checked<comm::Communicator>(comm).name, name, resultlen);
}

void mpi_keyval_create(MPI_Copy_function* copy_fn, MPI_Delete_function* delete_fn, int* keyval, void* extra_state) {
  mpi_comm_create_keyval(copy_fn, delete_fn, keyval, extra_state);
}

void mpi_keyval_free(int* keyval) { mpi_comm_free_keyval(keyval); }
void mpi_attr_put(MPI_Comm comm, int keyval, void* value) { mpi_comm_set_attr(comm, keyval, value); }
void mpi_attr_get(MPI_Comm comm, int keyval, void* value, int* flag) { mpi_comm_get_attr(comm, keyval, value, flag); }
void mpi_attr_delete(MPI_Comm comm, int keyval) { mpi_comm_delete_attr(comm, keyval); }

void mpi_type_create_keyval(MPI_Type_copy_attr_function* copy_fn, MPI_Type_delete_attr_function* delete_fn, int* keyval,
                            void* extra_state) {
  give_keyval(ObjectKind::datatype, copy_callback<MPI_Datatype>(copy_fn, MPI_TYPE_DUP_FN, extra_state),
              delete_callback<MPI_Datatype>(delete_fn, extra_state), keyval);
}

void mpi_type_free_keyval(int* keyval) { free_keyval(ObjectKind::datatype, keyval); }

void mpi_type_set_attr(MPI_Datatype type, int keyval, void* value) {
  set_attribute(checked<datatype::Datatype>(type), keyval, value);
}

void mpi_type_get_attr(MPI_Datatype type, int keyval, void* value, int* flag) {
  get_attribute(checked<datatype::Datatype>(type), keyval, value, flag);
}

void mpi_type_delete_attr(MPI_Datatype type, int keyval) {
  delete_attribute(checked<datatype::Datatype>(type), keyval);
}

void mpi_type_set_name(MPI_Datatype type, const char* name) { set_name(checked<datatype::Datatype>(type), name); }

void mpi_type_get_name(MPI_Datatype type, char* name, int* resultlen) {
  get_name(type == MPI_DATATYPE_NULL ? "MPI_DATATYPE_NULL" : checked<datatype::Datatype>(type).name, name, resultlen);
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/attributes.inc"
