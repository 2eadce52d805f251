// Attributes for Fortran, where a value is an integer: address-sized, or an INTEGER in the functions of MPI 1.
#include <optional>

#include "libmpi/abi/fortran_support.hpp"
#include "libmpi/bindings/attributes.hpp"
#include "libmpi/comm/communicator.hpp"
#include "libmpi/datatype/datatype.hpp"
#include "libmpi/rma/window.hpp"

namespace mpid::bindings {
namespace {

attached::AttributeValue from_fortran(MPI_Aint value) {
  return {value, attached::AttributeValue::Form::fortran_address};
}
attached::AttributeValue from_fortran(int value) { return {value, attached::AttributeValue::Form::fortran_integer}; }

// Calls a callback, which takes the owner and the key first and its error code last.
template <class... Arguments>
void call(MPIX_Procedure* procedure, const char* role, const Object& owner, const attached::Keyval& key,
          Arguments*... arguments) {
  const auto keyval = static_cast<int>(key.handle());
  call_attribute_function(role, keyval, [=, handle = encoding::fortran_handle(owner.kind(), owner.handle())] {
    int code = MPI_SUCCESS;
    reinterpret_cast<void (*)(const int*, const int*, Arguments*..., int*)>(procedure)(&handle, &keyval, arguments...,
                                                                                       &code);
    return code;
  });
}

template <class Integer>
void create_keyval(ObjectKind kind, MPIX_Procedure* copy_fn, MPIX_Procedure* delete_fn, int* keyval,
                   Integer extra_state) {
  const auto on_copy = [=](Object& owner, attached::Keyval& key, const attached::AttributeValue& stored) mutable {
    auto value = static_cast<Integer>(stored.word);
    Integer copy = 0;
    int flag = 0;
    call(copy_fn, "copy", owner, key, &extra_state, &value, &copy, &flag);
    return flag != 0 ? std::optional{from_fortran(copy)} : std::nullopt;
  };
  const auto on_delete = [=](Object& owner, attached::Keyval& key, const attached::AttributeValue& stored) mutable {
    auto value = static_cast<Integer>(stored.word);
    call(delete_fn, "delete", owner, key, &value, &extra_state);
  };
  give_keyval(kind, on_copy, on_delete, keyval);
}

void set_integer(auto& owner, int keyval, auto value) {
  owner.attributes.set(owner, checked_keyval(owner.kind(), keyval), from_fortran(value));
}

template <class Integer>
void get_integer(const auto& owner, int keyval, Integer* value, int* flag) {
  const attached::AttributeValue* stored = owner.attributes.find(checked_keyval(owner.kind(), keyval));
  *flag = stored != nullptr ? 1 : 0;
  if (stored != nullptr) *value = static_cast<Integer>(stored->word);
}

// C gets the address of a predefined attribute's value, except for MPI_WIN_BASE.
template <class Owner, class Handle, class Integer>
int get_any(int (*get_for_c)(Handle, int, void*, int*), Handle owner, int keyval, Integer* value, int* flag) {
  if (handles.find<attached::Keyval>(static_cast<HandleIndex>(keyval)) != nullptr) {
    get_integer(checked<Owner>(owner), keyval, value, flag);
    return MPI_SUCCESS;
  }
  if constexpr (std::is_integral_v<MPI_Comm>) --keyval;  // MPICH's predefined keys are one higher in Fortran
  const Unlocked unlocked;
  void* pointer = nullptr;
  const int code = get_for_c(owner, keyval, static_cast<void*>(&pointer), flag);
  if (code != MPI_SUCCESS || *flag == 0) return code;
  if (keyval == MPI_WIN_BASE) {
    *value = static_cast<Integer>(reinterpret_cast<MPI_Aint>(pointer));
  } else {
    *value =
        static_cast<Integer>(keyval == MPI_WIN_SIZE ? *static_cast<MPI_Aint*>(pointer) : *static_cast<int*>(pointer));
  }
  return MPI_SUCCESS;
}

void mpix_fortran_keyval_create(MPIX_Procedure* copy_fn, MPIX_Procedure* delete_fn, int* keyval, int extra_state) {
  create_keyval(ObjectKind::communicator, copy_fn, delete_fn, keyval, extra_state);
}

void mpix_fortran_attr_put(MPI_Comm comm, int keyval, int value) {
  set_integer(checked<comm::Communicator>(comm), keyval, value);
}

int mpix_fortran_attr_get(MPI_Comm comm, int keyval, int* value, int* flag) {
  return get_any<comm::Communicator>(PMPI_Attr_get, comm, keyval, value, flag);
}

void mpix_fortran_comm_create_keyval(MPIX_Procedure* copy_fn, MPIX_Procedure* delete_fn, int* keyval,
                                     MPI_Aint extra_state) {
  create_keyval(ObjectKind::communicator, copy_fn, delete_fn, keyval, extra_state);
}

void mpix_fortran_comm_set_attr(MPI_Comm comm, int keyval, MPI_Aint value) {
  set_integer(checked<comm::Communicator>(comm), keyval, value);
}

int mpix_fortran_comm_get_attr(MPI_Comm comm, int keyval, MPI_Aint* value, int* flag) {
  return get_any<comm::Communicator>(PMPI_Comm_get_attr, comm, keyval, value, flag);
}

void mpix_fortran_type_create_keyval(MPIX_Procedure* copy_fn, MPIX_Procedure* delete_fn, int* keyval,
                                     MPI_Aint extra_state) {
  create_keyval(ObjectKind::datatype, copy_fn, delete_fn, keyval, extra_state);
}

void mpix_fortran_type_set_attr(MPI_Datatype type, int keyval, MPI_Aint value) {
  set_integer(checked<datatype::Datatype>(type), keyval, value);
}

int mpix_fortran_type_get_attr(MPI_Datatype type, int keyval, MPI_Aint* value, int* flag) {
  return get_any<datatype::Datatype>(PMPI_Type_get_attr, type, keyval, value, flag);
}

void mpix_fortran_win_create_keyval(MPIX_Procedure* copy_fn, MPIX_Procedure* delete_fn, int* keyval,
                                    MPI_Aint extra_state) {
  create_keyval(ObjectKind::window, copy_fn, delete_fn, keyval, extra_state);
}

void mpix_fortran_win_set_attr(MPI_Win win, int keyval, MPI_Aint value) {
  set_integer(checked<rma::Window>(win), keyval, value);
}

int mpix_fortran_win_get_attr(MPI_Win win, int keyval, MPI_Aint* value, int* flag) {
  return get_any<rma::Window>(PMPI_Win_get_attr, win, keyval, value, flag);
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/fortran_attributes.inc"
