// Texts and arrays that pass between a caller and a binding.
#pragma once

#include <algorithm>
#include <span>
#include <string_view>

#include "libmpi/abi/abi.hpp"

namespace mpid::bindings {

inline std::string_view checked_text(const char* text, const char* name) { return &required(text, name); }

// Writes as much as fits in `capacity` bytes with its terminator, and returns that length.
inline int store_text(char* out, std::size_t capacity, std::string_view text, const char* name) {
  const std::size_t length = text.copy(&required(out, name), capacity - 1);
  out[length] = '\0';
  return static_cast<int>(length);
}

// Writes as much as fits in `*capacity`, which may be 0, and sets that to the size that the whole text needs.
inline void store_sized_text(char* out, int* capacity, std::string_view text, const char* name) {
  if (required(capacity, "a length") < 0) fail(ErrorCode::arg, "the length of {} is {}", name, *capacity);
  if (*capacity > 0) store_text(out, *capacity, text, name);
  *capacity = static_cast<int>(text.size() + 1);
}

// An empty array may be null.
template <class T>
std::span<T> checked_array(T* first, int count, const char* name) {
  if (count < 0) fail(ErrorCode::arg, "the length of {} is {}", name, count);
  return count == 0 ? std::span<T>{} : std::span{&required(first, name), static_cast<std::size_t>(count)};
}

// Writes as many values as fit.
inline void store_array(int* out, int capacity, std::span<const int> values, const char* name) {
  const std::span<int> room = checked_array(out, std::min(capacity, static_cast<int>(values.size())), name);
  std::copy_n(values.begin(), room.size(), room.begin());
}

}  // namespace mpid::bindings
