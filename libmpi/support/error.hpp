// How the core reports a failed call: it throws, and the entry point raises the error on the right handler.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <exception>
#include <string>
#include <utility>

#include "libmpi/support/object.hpp"

namespace mpid::inline support {

// MPI's error classes, with the values of the standard ABI. The codes that users add lie above `last_predefined`.
enum class ErrorCode : std::int32_t {  // NOLINT(performance-enum-size)
  success,
  buffer,
  count,
  type,
  tag,
  comm,
  rank,
  request,
  root,
  group,
  op,
  topology,
  dims,
  arg,
  unknown,
  truncate,
  other,
  intern,
  pending,
  in_status,
  access,
  amode,
  assert,
  bad_file,
  base,
  conversion,
  disp,
  dup_datarep,
  file_exists,
  file_in_use,
  file,
  info_key,
  info_nokey,
  info_value,
  info,
  io,
  keyval,
  locktype,
  name,
  no_mem,
  not_same,
  no_space,
  no_such_file,
  port,
  quota,
  read_only,
  rma_attach,
  rma_conflict,
  rma_range,
  rma_shared,
  rma_sync,
  service,
  size,
  spawn,
  unsupported_datarep,
  unsupported_operation,
  win,
  rma_flavor,
  proc_aborted,
  value_too_large,
  session,
  errhandler,
  abi,
  // Those of fault tolerance, which the standard does not have yet.
  proc_failed = 901,
  proc_failed_pending,
  revoked,
  last_predefined = 16383,
};

constexpr bool is_interruption(ErrorCode code) { return code >= ErrorCode::proc_failed && code <= ErrorCode::revoked; }

class MpiError : public std::exception {
 public:
  MpiError(ErrorCode code, std::string cause, Ref<Object> origin = {})
      : code(code), cause(std::move(cause)), origin(std::move(origin)) {}
  const char* what() const noexcept override { return cause.c_str(); }

  ErrorCode code;
  std::string cause;          // without the function and the rank, which the entry point adds
  Ref<Object> origin;         // whose handler to use, where the call's arguments do not tell
  bool is_in_status = false;  // the handler gets the code, and the call returns MPI_ERR_IN_STATUS
};

[[noreturn, gnu::cold]] void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args arguments);

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorCode code, fmt::format_string<Args...> format, Args... args) {
  throw_error(code, format, fmt::make_format_args(args...));
}

}  // namespace mpid::inline support
