#include "libmpi/abi/abi.hpp"

#include <new>
#include <stdexcept>

#include "libmpi/attached/error_handler.hpp"
#include "libmpi/p2p/progress.hpp"
#include "libmpi/process/runtime.hpp"
#include "libmpi/support/last_memory.hpp"

// The Fortran library points these at its common blocks.
MPI_Fint* MPI_F_STATUS_IGNORE = nullptr;
MPI_Fint* MPI_F_STATUSES_IGNORE = nullptr;
MPI_F08_status* MPI_F08_STATUS_IGNORE = nullptr;
MPI_F08_status* MPI_F08_STATUSES_IGNORE = nullptr;

namespace mpid::abi {
namespace {

struct KindDescription {
  ErrorCode error;
  char noun[16];
  char null_name[24];
};

constexpr KindDescription kinds[] = {
    {ErrorCode::comm, "communicator", "MPI_COMM_NULL"},
    {ErrorCode::type, "datatype", "MPI_DATATYPE_NULL"},
    {ErrorCode::errhandler, "error handler", "MPI_ERRHANDLER_NULL"},
    {ErrorCode::file, "file", "MPI_FILE_NULL"},
    {ErrorCode::group, "group", "MPI_GROUP_NULL"},
    {ErrorCode::info, "info object", "MPI_INFO_NULL"},
    {ErrorCode::keyval, "attribute key", "MPI_KEYVAL_INVALID"},
    {ErrorCode::request, "message", "MPI_MESSAGE_NULL"},
    {ErrorCode::op, "operation", "MPI_OP_NULL"},
    {ErrorCode::request, "request", "MPI_REQUEST_NULL"},
    {ErrorCode::session, "session", "MPI_SESSION_NULL"},
    {ErrorCode::win, "window", "MPI_WIN_NULL"},
};

struct ErrorTranslation {
  int abi;
  ErrorCode core;
};

constexpr ErrorTranslation error_translations[] = {
#include "error_codes.inc"
};

constexpr int last_core_error = static_cast<int>(ErrorCode::last_predefined);

MpiError caught_error() {
  try {
    throw;
  } catch (const MpiError& error) {
    return error;
  } catch (const std::bad_alloc&) {
    last_memory.release();
    return {ErrorCode::no_mem, "out of memory"};
  } catch (const std::length_error&) {
    return {ErrorCode::no_mem, "out of memory"};
  } catch (const std::exception& error) {
    return {ErrorCode::intern, error.what()};
  }  // Anything else, such as the cancellation of a thread, is not ours to stop.
}

}  // namespace

void fail_for_handle(ObjectKind kind, std::uintptr_t index) {
  const KindDescription& description = kinds[static_cast<int>(kind)];
  const char* noun = description.noun;
  if (index == null_index(kind)) fail(description.error, "the {} is {}", noun, &description.null_name[0]);
  if (process::world_finalized()) fail(description.error, "MPI_Finalize has been called, so the {} is not valid", noun);
  if (!process::world_initialized() && index != 0 && index < HandleTable::first_user_index) {
    fail(description.error, "MPI is not initialized: call MPI_Init before using the {}", noun);
  }
  fail(description.error, "the {} is not valid: it was freed, or never made", noun);
}

void fail_for_null(const char* name) { fail(ErrorCode::arg, "the pointer for {} is null", name); }

void fail_for_range(std::int64_t value) {
  fail(ErrorCode::value_too_large, "the result {} does not fit an int: use the function's _c form", value);
}

ErrorCode core_error(int code) {
  if (code > MPI_ERR_LASTCODE && code - MPI_ERR_LASTCODE <= INT32_MAX - last_core_error) {
    return ErrorCode{code - MPI_ERR_LASTCODE + last_core_error};
  }
  for (const ErrorTranslation& translation : error_translations) {
    if (translation.abi == code) return translation.core;
  }
  return ErrorCode{code < 0 || MPI_ERR_LASTCODE == last_core_error ? code : -code};
}

int abi_error(ErrorCode code) {
  const int number = static_cast<int>(code);
  if (number > last_core_error) return number - last_core_error + MPI_ERR_LASTCODE;
  for (const ErrorTranslation& translation : error_translations) {
    if (translation.core == code) return translation.abi;
  }
  return number;
}

p2p::Status read_status(const MPI_Status* status) {
  if (status == MPI_STATUS_IGNORE || status == nullptr) fail(ErrorCode::arg, "the status is null or MPI_STATUS_IGNORE");
  return read_status(*status);
}

int raise_caught_at(ObjectKind kind, std::uintptr_t index) {
  Object* target = handles.find(kind, index);
  if (target == nullptr && kind == ObjectKind::file) target = &attached::null_file();
  const MpiError error = caught_error();
  // A program may repeat a call that fails at once, until it hears of a revocation.
  if (is_interruption(error.code)) p2p::progress_politely();
  return abi_error(attached::raise_error(target, error, current_call));
}

int raise_caught() { return raise_caught_at(ObjectKind::communicator, 0); }

int throw_if_owed(int code, int raised) {
  if (std::exchange(attached::owes_exception, false) && throw_for_classes != nullptr) throw_for_classes(raised);
  return code;
}

}  // namespace mpid::abi
