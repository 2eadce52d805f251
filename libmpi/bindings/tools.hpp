// What the MPI_T functions share. They call no error handler, and most of their results may be left out.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include "libmpi/bindings/arguments.hpp"
#include "libmpi/support/function_ref.hpp"
#include "libmpi/tools/state.hpp"

namespace mpid::bindings {

struct ToolError : std::exception {
  explicit ToolError(int code) : code(code) {}
  int code;
};

inline void refuse_unless(bool holds, int code) {
  if (!holds) throw ToolError{code};
}

// Runs `body` under the tools' lock, and returns the code for the caller.
inline int tool_call(FunctionRef<void()> body) {
  const std::scoped_lock lock{tools::state().mutex};
  if (tools::state().initializations == 0) return MPI_T_ERR_NOT_INITIALIZED;
  try {
    body();
    return MPI_SUCCESS;
  } catch (const ToolError& error) {
    return error.code;
  } catch (const MpiError&) {
    return MPI_T_ERR_INVALID;
  } catch (const std::bad_alloc&) {
    return MPI_T_ERR_MEMORY;
  }
}

template <class T, class Value>
void store_optional(T* out, Value value) {
  if (out != nullptr) *out = static_cast<T>(value);
}

// MPI_T's convention for strings: `*length` becomes the bytes written, with the terminator. Without a buffer it becomes
// the size that the whole text needs.
inline void store_optional_text(char* out, int* length, std::string_view text) {
  if (length == nullptr) return;
  const bool has_room = out != nullptr && *length > 0;
  *length = 1 + (has_room ? store_text(out, *length, text, "a text") : static_cast<int>(text.size()));
}

template <class T>
const T& checked_item(std::span<const T> items, int index) {
  refuse_unless(index >= 0 && index < std::ssize(items), MPI_T_ERR_INVALID_INDEX);
  return items[index];
}

template <class T>
int index_of_name(std::span<const T> items, const char* name, const char* const T::* name_of) {
  const auto found = std::ranges::find(items, checked_text(name, "the name"), name_of);
  refuse_unless(found != items.end(), MPI_T_ERR_INVALID_NAME);
  return static_cast<int>(found - items.begin());
}

template <class Handle>
Handle tool_handle(const void* item) {
  return static_cast<Handle>(const_cast<void*>(item));
}

// The position in `items` that a handle refers to.
auto checked_position(auto& items, const void* handle, int code = MPI_T_ERR_INVALID_HANDLE) {
  const auto found = std::ranges::find(items, handle, [](const auto& item) -> const void* { return &item; });
  refuse_unless(found != items.end(), code);
  return found;
}

}  // namespace mpid::bindings
