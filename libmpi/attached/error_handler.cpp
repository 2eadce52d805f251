#include "libmpi/attached/error_handler.hpp"

#include <cstdlib>
#include <string_view>

#include "libmpi/attached/error_codes.hpp"
#include "libmpi/attached/predefined.hpp"
#include "libmpi/p2p/job.hpp"
#include "libmpi/support/handles.hpp"

namespace mpid::attached {
namespace {

ErrorTarget* as_error_target(Object* object) {
  if (object == nullptr) return nullptr;
  const ObjectKind kind = object->kind();
  const bool has_handler = kind == ObjectKind::communicator || kind == ObjectKind::window || kind == ObjectKind::file ||
                           kind == ObjectKind::session;
  return has_handler ? static_cast<ErrorTarget*>(object) : nullptr;
}

ErrorTarget* default_target = nullptr;

ErrorTarget* responsible_for(const MpiError& error, Object* target) {
  if (ErrorTarget* origin = as_error_target(error.origin.get())) return origin;
  if (ErrorTarget* named = as_error_target(target)) return named;
  return default_target;
}

ErrorHandler& errors_abort() {
  static ErrorHandler& handler = *new ErrorHandler{ErrorHandler::Action::end_job};
  return handler;
}

}  // namespace

void ErrorHandler::require_suits(ObjectKind kind) const {
  if (action == Action::call_user && kind != target_kind) {
    fail(ErrorCode::errhandler, "the error handler was created for another kind of object");
  }
}

ErrorHandler& errors_are_fatal() {
  static ErrorHandler& handler = *new ErrorHandler{ErrorHandler::Action::end_job};
  return handler;
}

ErrorHandler& errors_return() {
  static ErrorHandler& handler = *new ErrorHandler{ErrorHandler::Action::return_code};
  return handler;
}

const char* initial_error_handler_name() {
  const char* name = std::getenv(wire::initial_handler_variable);
  return name != nullptr ? name : "mpi_errors_are_fatal";
}

ErrorHandler& initial_error_handler() {
  const std::string_view name = initial_error_handler_name();
  if (name == "mpi_errors_return") return errors_return();
  return name == "mpi_errors_abort" ? errors_abort() : errors_are_fatal();
}

ErrorTarget& null_file() {
  static ErrorTarget& file = *new ErrorTarget{ObjectKind::file, errors_return()};
  return file;
}

void set_default_error_target(ErrorTarget* target) { default_target = target; }

ErrorCode raise_error(Object* target, const MpiError& error, const char* function) noexcept {
  const Ref<ErrorTarget> responsible = responsible_for(error, target);
  const Ref<ErrorHandler> handler = responsible ? responsible->error_handler : initial_error_handler();
  if (handler->action == ErrorHandler::Action::end_job) {
    const bool is_predefined_code = error.code > ErrorCode::success && error.code <= ErrorCode::abi;
    p2p::abort_for_error(static_cast<int>(is_predefined_code ? error.code : ErrorCode::other),
                         fmt::format("{}: {}: {}", function, describe(error.code), error.cause));
  }
  remember_cause(error.code, fmt::format("{}: {}", function, error.cause));
  if (error.is_in_status) remember_cause(ErrorCode::in_status, fmt::format("{}: {}", function, error.cause));
  ErrorCode code = error.code;
  if (handler->action == ErrorHandler::Action::call_user) handler->callback(*responsible, code);
  owes_exception |= handler->handle() == predefined::errors_throw;
  return error.is_in_status ? ErrorCode::in_status : code;
}

void create_predefined_error_handlers() {
  handles.predefine(predefined::errors_are_fatal, errors_are_fatal());
  handles.predefine(predefined::errors_abort, errors_abort());
  handles.predefine(predefined::errors_return, errors_return());
  handles.predefine(predefined::errors_throw, *make_ref<ErrorHandler>(ErrorHandler::Action::return_code));
}

}  // namespace mpid::attached
