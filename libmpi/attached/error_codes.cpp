#include "libmpi/attached/error_codes.hpp"

#include <array>
#include <map>

namespace mpid::attached {
namespace {

// By class.
constexpr std::array predefined_texts = {
    "MPI_SUCCESS: no error",
    "MPI_ERR_BUFFER: invalid buffer",
    "MPI_ERR_COUNT: invalid count",
    "MPI_ERR_TYPE: invalid datatype",
    "MPI_ERR_TAG: invalid tag",
    "MPI_ERR_COMM: invalid communicator",
    "MPI_ERR_RANK: invalid rank",
    "MPI_ERR_REQUEST: invalid request",
    "MPI_ERR_ROOT: invalid root",
    "MPI_ERR_GROUP: invalid group",
    "MPI_ERR_OP: invalid operation",
    "MPI_ERR_TOPOLOGY: invalid topology",
    "MPI_ERR_DIMS: invalid dimensions",
    "MPI_ERR_ARG: invalid argument",
    "MPI_ERR_UNKNOWN: unknown error",
    "MPI_ERR_TRUNCATE: message truncated",
    "MPI_ERR_OTHER: the call failed",
    "MPI_ERR_INTERN: internal error",
    "MPI_ERR_PENDING: the request is still pending",
    "MPI_ERR_IN_STATUS: a status holds an error",
    "MPI_ERR_ACCESS: permission denied",
    "MPI_ERR_AMODE: invalid access mode",
    "MPI_ERR_ASSERT: invalid assertion",
    "MPI_ERR_BAD_FILE: invalid file name",
    "MPI_ERR_BASE: invalid base address",
    "MPI_ERR_CONVERSION: a data conversion failed",
    "MPI_ERR_DISP: invalid displacement",
    "MPI_ERR_DUP_DATAREP: the data representation exists",
    "MPI_ERR_FILE_EXISTS: the file exists",
    "MPI_ERR_FILE_IN_USE: the file is in use",
    "MPI_ERR_FILE: invalid file",
    "MPI_ERR_INFO_KEY: invalid info key",
    "MPI_ERR_INFO_NOKEY: no such info key",
    "MPI_ERR_INFO_VALUE: invalid info value",
    "MPI_ERR_INFO: invalid info object",
    "MPI_ERR_IO: input or output failed",
    "MPI_ERR_KEYVAL: invalid attribute key",
    "MPI_ERR_LOCKTYPE: invalid lock type",
    "MPI_ERR_NAME: unknown service name",
    "MPI_ERR_NO_MEM: out of memory",
    "MPI_ERR_NOT_SAME: the processes disagree",
    "MPI_ERR_NO_SPACE: no space left",
    "MPI_ERR_NO_SUCH_FILE: no such file",
    "MPI_ERR_PORT: invalid port",
    "MPI_ERR_QUOTA: quota exceeded",
    "MPI_ERR_READ_ONLY: the file is read-only",
    "MPI_ERR_RMA_ATTACH: the memory cannot be attached",
    "MPI_ERR_RMA_CONFLICT: conflicting accesses to a window",
    "MPI_ERR_RMA_RANGE: access outside the window",
    "MPI_ERR_RMA_SHARED: the memory cannot be shared",
    "MPI_ERR_RMA_SYNC: wrong synchronisation of a window",
    "MPI_ERR_SERVICE: invalid service name",
    "MPI_ERR_SIZE: invalid size",
    "MPI_ERR_SPAWN: the processes could not be started",
    "MPI_ERR_UNSUPPORTED_DATAREP: unsupported data representation",
    "MPI_ERR_UNSUPPORTED_OPERATION: unsupported operation",
    "MPI_ERR_WIN: invalid window",
    "MPI_ERR_RMA_FLAVOR: wrong kind of window",
    "MPI_ERR_PROC_ABORTED: a peer has aborted",
    "MPI_ERR_VALUE_TOO_LARGE: the value is too large",
    "MPI_ERR_SESSION: invalid session",
    "MPI_ERR_ERRHANDLER: invalid error handler",
    "MPI_ERR_ABI: the ABI is not set up for this",
};
static_assert(predefined_texts.size() == static_cast<std::size_t>(ErrorCode::abi) + 1);

constexpr int first_tool_code = 1001;
constexpr int last_tool_code = 1018;

struct AddedCode {
  ErrorCode error_class{};  // a class refers to itself
  std::string text;
};

struct Registry {
  std::map<ErrorCode, AddedCode> added;
  ErrorCode last_raised = ErrorCode::success;
  std::string last_cause;
};

Registry& registry() {
  static Registry& the_registry = *new Registry;
  return the_registry;
}

int number(ErrorCode code) { return static_cast<int>(code); }

const char* predefined_text(ErrorCode code) {
  if (code == ErrorCode::last_predefined) return "MPI_ERR_LASTCODE: the last predefined error code";
  if (code == ErrorCode::proc_failed) return "MPIX_ERR_PROC_FAILED: a process has failed";
  if (code == ErrorCode::proc_failed_pending) return "MPIX_ERR_PROC_FAILED_PENDING: a possible sender has failed";
  if (code == ErrorCode::revoked) return "MPIX_ERR_REVOKED: the communicator has been revoked";
  if (number(code) >= first_tool_code && number(code) <= last_tool_code) return "MPI_T_ERR: a tool's call failed";
  const auto index = static_cast<std::size_t>(code);
  return index < predefined_texts.size() ? predefined_texts[index] : nullptr;
}

AddedCode& added_code(ErrorCode code) {
  if (predefined_text(code) != nullptr) fail(ErrorCode::arg, "error code {} is predefined", number(code));
  const auto found = registry().added.find(code);
  if (found == registry().added.end()) fail(ErrorCode::arg, "there is no error code {}", number(code));
  return found->second;
}

ErrorCode unused_code() {
  const auto& added = registry().added;
  return ErrorCode{number(added.empty() ? ErrorCode::last_predefined : added.rbegin()->first) + 1};
}

void remove_textless(ErrorCode code) {
  if (!added_code(code).text.empty()) fail(ErrorCode::arg, "error code {} still has a string", number(code));
  registry().added.erase(code);
}

}  // namespace

ErrorCode class_of(ErrorCode code) { return predefined_text(code) != nullptr ? code : added_code(code).error_class; }

std::string text_of(ErrorCode code) {
  const char* text = predefined_text(code);
  if (text == nullptr) return added_code(code).text;
  const Registry& known = registry();
  if (code != known.last_raised || known.last_cause.empty()) return text;
  return fmt::format("{} (last in {})", text, known.last_cause);
}

std::string describe(ErrorCode code) {
  if (const char* text = predefined_text(code)) return text;
  const auto found = registry().added.find(code);
  const bool has_text = found != registry().added.end() && !found->second.text.empty();
  return has_text ? found->second.text : fmt::format("error code {}", number(code));
}

void remember_cause(ErrorCode code, std::string cause) {
  registry().last_raised = code;
  registry().last_cause = std::move(cause);
}

ErrorCode add_error_class() {
  const ErrorCode code = unused_code();
  registry().added[code].error_class = code;
  return code;
}

ErrorCode add_error_code(ErrorCode error_class) {
  if (error_class == ErrorCode::success || class_of(error_class) != error_class) {
    fail(ErrorCode::arg, "{} is not an error class", number(error_class));
  }
  const ErrorCode code = unused_code();
  registry().added[code].error_class = error_class;
  return code;
}

void add_error_text(ErrorCode code, std::string_view text) { added_code(code).text = text; }

void remove_error_class(ErrorCode error_class) {
  if (added_code(error_class).error_class != error_class) {
    fail(ErrorCode::arg, "{} is an error code, not a class", number(error_class));
  }
  for (const auto& [code, added] : registry().added) {
    if (code != error_class && added.error_class == error_class) {
      fail(ErrorCode::arg, "error class {} still has the code {}", number(error_class), number(code));
    }
  }
  remove_textless(error_class);
}

void remove_error_code(ErrorCode code) {
  if (added_code(code).error_class == code) fail(ErrorCode::arg, "{} is an error class, not a code", number(code));
  remove_textless(code);
}

void remove_error_text(ErrorCode code) { added_code(code).text.clear(); }

ErrorCode last_error_class() {
  ErrorCode last = ErrorCode::last_predefined;
  for (const auto& [code, added] : registry().added) {
    if (added.error_class == code) last = code;
  }
  return last;
}

}  // namespace mpid::attached
