#include "libmpi/attached/info.hpp"

#include <algorithm>

#include "mpid/base/text.hpp"

namespace mpid::attached {

const std::string* Info::find(std::string_view key) const {
  const auto entry = std::ranges::find(entries_, key, &Entry::key);
  return entry == entries_.end() ? nullptr : &entry->value;
}

bool Info::is_true(std::string_view key) const {
  const std::string* value = find(key);
  return value != nullptr && trimmed(*value) == "true";
}

void Info::set(std::string_view key, std::string_view value) {
  const auto entry = std::ranges::find(entries_, key, &Entry::key);
  if (entry == entries_.end()) {
    entries_.push_back({std::string{key}, std::string{value}});
  } else {
    entry->value = value;
  }
}

bool Info::erase(std::string_view key) {
  return std::erase_if(entries_, [key](const Entry& entry) { return entry.key == key; }) > 0;
}

Ref<Info> Info::copy() const {
  Ref<Info> result = make_ref<Info>();
  result->entries_ = entries_;
  return result;
}

const Info& no_hints() {
  static const Info& empty = *new Info;
  return empty;
}

}  // namespace mpid::attached
