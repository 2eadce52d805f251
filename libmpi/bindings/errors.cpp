#include "libmpi/attached/error_codes.hpp"
#include "libmpi/attached/error_handler.hpp"
#include "libmpi/attached/predefined.hpp"
#include "libmpi/bindings/arguments.hpp"
#include "libmpi/bindings/callbacks.hpp"

namespace mpid::bindings {
namespace {

template <class Handle>
attached::ErrorTarget& checked_target(ObjectKind kind, Handle handle) {
  const std::uintptr_t index = encoding::index_of(kind, handle);
  if (kind == ObjectKind::file && index == null_index(kind)) return attached::null_file();
  Object* object = handles.find(kind, index);
  if (object == nullptr) fail_for_handle(kind, index);
  return static_cast<attached::ErrorTarget&>(*object);
}

template <class Handle>
void create_handler(ObjectKind kind, void (*function)(Handle*, int*, ...), MPI_Errhandler* errhandler) {
  if (function == nullptr) fail_for_null("the handler's function");
  required(errhandler, "the new error handler");
  given_last.function = reinterpret_cast<void*>(function);
  const auto callback = [function](Object& target, ErrorCode& code) {
    auto handle = handle_of<Handle>(target);
    int error = abi_error(code);
    const Unlocked unlocked;
    function(&handle, &error);
    code = core_error(error);
  };
  *errhandler = new_handle<MPI_Errhandler>(*make_ref<attached::ErrorHandler>(kind, callback));
}

void set_handler(attached::ErrorTarget& target, MPI_Errhandler errhandler) {
  auto& handler = checked<attached::ErrorHandler>(errhandler);
  handler.require_suits(target.kind());
  target.error_handler = handler;
  if (target.handle() == attached::predefined::self) attached::set_default_error_target(&target);
}

void get_handler(const attached::ErrorTarget& target, MPI_Errhandler* errhandler) {
  required(errhandler, "the error handler");
  *errhandler = new_handle<MPI_Errhandler>(*target.error_handler);
}

void call_handler(attached::ErrorTarget& target, int errorcode) {
  attached::raise_error(&target, {core_error(errorcode), "raised by the program"}, current_call);
}

void mpi_comm_create_errhandler(MPI_Comm_errhandler_function* function, MPI_Errhandler* errhandler) {
  create_handler(ObjectKind::communicator, function, errhandler);
}

void mpi_comm_set_errhandler(MPI_Comm comm, MPI_Errhandler errhandler) {
  set_handler(checked_target(ObjectKind::communicator, comm), errhandler);
}

void mpi_comm_get_errhandler(MPI_Comm comm, MPI_Errhandler* errhandler) {
  get_handler(checked_target(ObjectKind::communicator, comm), errhandler);
}

void mpi_comm_call_errhandler(MPI_Comm comm, int errorcode) {
  call_handler(checked_target(ObjectKind::communicator, comm), errorcode);
}

void mpi_win_create_errhandler(MPI_Win_errhandler_function* function, MPI_Errhandler* errhandler) {
  create_handler(ObjectKind::window, function, errhandler);
}

void mpi_win_set_errhandler(MPI_Win win, MPI_Errhandler errhandler) {
  set_handler(checked_target(ObjectKind::window, win), errhandler);
}

void mpi_win_get_errhandler(MPI_Win win, MPI_Errhandler* errhandler) {
  get_handler(checked_target(ObjectKind::window, win), errhandler);
}

void mpi_win_call_errhandler(MPI_Win win, int errorcode) {
  call_handler(checked_target(ObjectKind::window, win), errorcode);
}

void mpi_file_create_errhandler(MPI_File_errhandler_function* function, MPI_Errhandler* errhandler) {
  create_handler(ObjectKind::file, function, errhandler);
}

void mpi_file_set_errhandler(MPI_File file, MPI_Errhandler errhandler) {
  set_handler(checked_target(ObjectKind::file, file), errhandler);
}

void mpi_file_get_errhandler(MPI_File file, MPI_Errhandler* errhandler) {
  get_handler(checked_target(ObjectKind::file, file), errhandler);
}

void mpi_file_call_errhandler(MPI_File file, int errorcode) {
  call_handler(checked_target(ObjectKind::file, file), errorcode);
}

void mpi_session_create_errhandler(MPI_Session_errhandler_function* function, MPI_Errhandler* errhandler) {
  create_handler(ObjectKind::session, function, errhandler);
}

void mpi_session_set_errhandler(MPI_Session session, MPI_Errhandler errhandler) {
  set_handler(checked_target(ObjectKind::session, session), errhandler);
}

void mpi_session_get_errhandler(MPI_Session session, MPI_Errhandler* errhandler) {
  get_handler(checked_target(ObjectKind::session, session), errhandler);
}

void mpi_session_call_errhandler(MPI_Session session, int errorcode) {
  call_handler(checked_target(ObjectKind::session, session), errorcode);
}

void mpi_errhandler_free(MPI_Errhandler* errhandler) {
  free_handle(checked<attached::ErrorHandler>(required(errhandler, "the error handler")), errhandler);
}

void mpi_error_class(int errorcode, int* errorclass) {
  store(errorclass, abi_error(attached::class_of(core_error(errorcode))));
}

void mpi_error_string(int errorcode, char* string, int* resultlen) {
  store(resultlen, store_text(string, MPI_MAX_ERROR_STRING, attached::text_of(core_error(errorcode)), "the string"));
}

void mpi_add_error_class(int* errorclass) {
  required(errorclass, "the new class");
  *errorclass = abi_error(attached::add_error_class());
}

void mpi_add_error_code(int errorclass, int* errorcode) {
  required(errorcode, "the new code");
  *errorcode = abi_error(attached::add_error_code(core_error(errorclass)));
}

void mpi_add_error_string(int errorcode, const char* string) {
  const std::string_view text = checked_text(string, "the string");
  if (text.size() > MPI_MAX_ERROR_STRING) fail(ErrorCode::arg, "the string exceeds {} bytes", MPI_MAX_ERROR_STRING);
  attached::add_error_text(core_error(errorcode), text);
}

void mpi_remove_error_class(int errorclass) { attached::remove_error_class(core_error(errorclass)); }
void mpi_remove_error_code(int errorcode) { attached::remove_error_code(core_error(errorcode)); }
void mpi_remove_error_string(int errorcode) { attached::remove_error_text(core_error(errorcode)); }

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/errors.inc"
