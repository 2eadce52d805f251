// What the C++ classes of other MPIs need besides MPI's own functions. MPICH's library of classes runs on ours as it
// is (abi/mpich/symbols.cpp has its names for these). Open MPI's looks inside handles, so abi/openmpi/cxx replaces it.
#include <memory>

#include "libmpi/attached/error_handler.hpp"
#include "libmpi/bindings/attributes.hpp"
#include "libmpi/bindings/callbacks.hpp"

namespace mpid::bindings {
namespace {

template <class Function>
Function* as(void* function, const char* name = "the function") {
  if (function == nullptr) fail_for_null(name);
  return reinterpret_cast<Function*>(function);
}

std::shared_ptr<void> owned(void* state, MPIX_Destructor_function* destructor) {
  return {state, [destructor](void* dying) {
            if (destructor != nullptr) destructor(dying);
          }};
}

void mpix_op_create_x(MPIX_User_function_x* function, MPIX_Destructor_function* destructor, int commute,
                      void* extra_state, MPI_Op* op) {
  required(op, "op");
  const auto call = [reduce = &required(function, "the function"), state = owned(extra_state, destructor)](
                        void* in, void* inout, MPI_Count count, MPI_Datatype type) {
    reduce(in, inout, count, type, state.get());
  };
  *op = new_handle<MPI_Op>(*make_ref<op::Op>(reduction_by<MPI_Count>(call), commute != 0));
}

template <class Handle>
void create_handler(ObjectKind kind, void (*function)(Handle, int, void*), MPIX_Destructor_function* destructor,
                    void* extra_state, MPI_Errhandler* errhandler) {
  required(errhandler, "the new error handler");
  const auto callback = [handle = &required(function, "the function"), state = owned(extra_state, destructor)](
                            Object& target, ErrorCode code) {
    const auto own = handle_of<Handle>(target);
    const Unlocked unlocked;
    handle(own, abi_error(code), state.get());
  };
  *errhandler = new_handle<MPI_Errhandler>(*make_ref<attached::ErrorHandler>(kind, callback));
}

void mpix_comm_create_errhandler_x(auto... arguments) {
  create_handler<MPI_Comm>(ObjectKind::communicator, arguments...);
}
void mpix_file_create_errhandler_x(auto... arguments) { create_handler<MPI_File>(ObjectKind::file, arguments...); }
void mpix_win_create_errhandler_x(auto... arguments) { create_handler<MPI_Win>(ObjectKind::window, arguments...); }

// The next three make an object that has just been created call its functions through a proxy.
void mpix_cxx_op(MPI_Op op, void* proxy, void* function) {
  const auto call = [through = as<void(void*, void*, int, MPI_Datatype, void*)>(proxy),
                     users = function != nullptr ? function : given_last.function](void* in, void* inout, int count,
                                                                                   MPI_Datatype type) {
    through(in, inout, count, type, users);
  };
  checked<op::Op>(op).set_function(reduction_by<int>(call));
}

// The classes would raise the code again, if the call returned it.
template <class Handle>
attached::ErrorHandler::Callback handling_through(void* proxy, int kind) {
  return [=, users = given_last.function](Object& target, ErrorCode& code) {
    auto handle = handle_of<Handle>(target);
    int error = abi_error(std::exchange(code, ErrorCode::success));
    const Unlocked unlocked;
    as<void(int, Handle*, int*, void*)>(proxy)(kind, &handle, &error, users);
  };
}

void mpix_cxx_errhandler(MPI_Errhandler errhandler, void* proxy) {
  auto& handler = checked<attached::ErrorHandler>(errhandler);
  if (handler.target_kind == ObjectKind::communicator) handler.callback = handling_through<MPI_Comm>(proxy, 0);
  if (handler.target_kind == ObjectKind::file) handler.callback = handling_through<MPI_File>(proxy, 1);
  if (handler.target_kind == ObjectKind::window) handler.callback = handling_through<MPI_Win>(proxy, 2);
}

template <class Handle>
void set_proxies(attached::Keyval& key, void* copy_proxy, void* delete_proxy) {
  constexpr int is_pointer = 0;  // MPICH's kind of value
  const auto copy = [proxy = as<int(void*, Handle, int, void*, int, void*, void*, int*)>(copy_proxy),
                     users = given_last.function](Handle owner, int keyval, void* state, void* value, void* result,
                                                  int* flag) {
    return proxy(users, owner, keyval, state, is_pointer, value, result, flag);
  };
  const auto erase = [proxy = as<int(void*, Handle, int, int, void*, void*)>(delete_proxy),
                      users = given_last.delete_function](Handle owner, int keyval, void* value, void* state) {
    return proxy(users, owner, keyval, is_pointer, value, state);
  };
  if (key.on_copy) key.on_copy = copying_by<Handle>(copy, given_last.extra_state);
  if (key.on_delete) key.on_delete = deleting_by<Handle>(erase, given_last.extra_state);
}

void mpix_cxx_keyval(int keyval, void* copy_proxy, void* delete_proxy) {
  auto* key = handles.find<attached::Keyval>(static_cast<HandleIndex>(keyval));
  if (key == nullptr) return;  // its creation has failed, and said so
  if (key->owner_kind == ObjectKind::communicator) set_proxies<MPI_Comm>(*key, copy_proxy, delete_proxy);
  if (key->owner_kind == ObjectKind::datatype) set_proxies<MPI_Datatype>(*key, copy_proxy, delete_proxy);
  if (key->owner_kind == ObjectKind::window) set_proxies<MPI_Win>(*key, copy_proxy, delete_proxy);
}

// `thrower` gets the codes of MPI::ERRORS_THROW_EXCEPTIONS, and with `is_owed` that of the call under way.
int mpix_cxx_throw(void* thrower, int is_owed) noexcept {
  if (is_owed == 0) throw_for_classes = reinterpret_cast<void (*)(int)>(thrower);
  attached::owes_exception = is_owed != 0;
  return MPI_SUCCESS;
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/cxx_classes.inc"
