#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "libmpi/abi/abi.hpp"

namespace mpid::bindings {

// A user's array of counts or displacements, of either width.
class IntegerArray {
 public:
  template <class Integer>
  IntegerArray(const Integer* values) : values_(values), wide_(sizeof(Integer) == sizeof(std::int64_t)) {
    static_assert(std::is_signed_v<Integer> && sizeof(Integer) >= sizeof(std::int32_t));
  }

  Count operator[](int index) const {
    required(values_, "an array of counts or displacements");
    if (!wide_) return static_cast<const std::int32_t*>(values_)[index];
    Count value = 0;
    std::memcpy(&value, static_cast<const std::byte*>(values_) + (index * sizeof value), sizeof value);
    return value;
  }

 private:
  const void* values_;
  bool wide_;
};

}  // namespace mpid::bindings
