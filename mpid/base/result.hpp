#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <optional>
#include <string>
#include <utility>

namespace mpid {

// Why something failed. Callers add context on the way up, and one of them reports it.
class Error {
 public:
  Error() = default;
  explicit Error(std::string message, int error_number = 0)
      : message_(std::move(message)), error_number_(error_number) {}

  const std::string& message() const { return message_; }
  int error_number() const { return error_number_; }  // errno of the call that failed, or 0

  template <class... Args>
  [[nodiscard]] Error context(fmt::format_string<Args...> format, Args&&... args) const {
    return Error{fmt::format(format, std::forward<Args>(args)...) + ": " + message_, error_number_};
  }

 private:
  std::string message_;
  int error_number_ = 0;
};

template <class... Args>
Error make_error(fmt::format_string<Args...> format, Args&&... args) {
  return Error{fmt::format(format, std::forward<Args>(args)...)};
}

// Describes the system call that has just failed.
template <class... Args>
Error errno_error(fmt::format_string<Args...> format, Args&&... args) {
  const int error_number = errno;
  return Error{std::strerror(error_number), error_number}.context(format, std::forward<Args>(args)...);
}

// A value, or the reason why there is none.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Error error) : error_(std::move(error)) {}

  explicit operator bool() const { return value_.has_value(); }
  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }
  const Error& error() const { return error_; }

 private:
  std::optional<T> value_;
  Error error_;
};

template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(Error error) : error_(std::move(error)), failed_(true) {}

  explicit operator bool() const { return !failed_; }
  const Error& error() const { return error_; }

 private:
  Error error_;
  bool failed_ = false;
};

}  // namespace mpid
