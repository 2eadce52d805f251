// Hints: keys with values, in the order in which they were first set.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libmpi/support/object.hpp"

namespace mpid::attached {

class Info : public Object {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::info;
  struct Entry {
    std::string key;
    std::string value;
  };

  Info() : Object(object_kind) {}

  const std::vector<Entry>& entries() const { return entries_; }
  const std::string* find(std::string_view key) const;  // null if it is not set
  bool is_true(std::string_view key) const;

  void set(std::string_view key, std::string_view value);
  bool erase(std::string_view key);  // whether it was set
  Ref<Info> copy() const;

 private:
  std::vector<Entry> entries_;
};

// What a null handle stands for where hints are optional.
const Info& no_hints();

}  // namespace mpid::attached
