// Values that users cache on communicators, datatypes and windows.
//
// Each of those classes has the public members `Attributes attributes` and `std::string name`.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "libmpi/support/error.hpp"
#include "libmpi/support/object.hpp"

namespace mpid::attached {

// What C or Fortran reads back depends on the language that stored the value, so that is recorded too.
struct AttributeValue {
  enum class Form : std::uint8_t { pointer, fortran_address, fortran_integer };

  std::intptr_t word = 0;
  Form form = Form::pointer;
};

// An attribute key. Its number is its handle, which is valid until the key is freed and its last attribute is gone.
class Keyval : public Object {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::keyval;
  // Both are called with the engine lock held, release it around the user's function, and throw if that fails. Either
  // may be empty.
  using Copy = std::function<std::optional<AttributeValue>(Object& owner, Keyval& key, const AttributeValue& value)>;
  using Delete = std::function<void(Object& owner, Keyval& key, const AttributeValue& value)>;

  Keyval(ObjectKind owner_kind, Copy on_copy, Delete on_delete)
      : Object(object_kind), owner_kind(owner_kind), on_copy(std::move(on_copy)), on_delete(std::move(on_delete)) {}

  const ObjectKind owner_kind;
  Copy on_copy;
  Delete on_delete;
  bool freed = false;
};

// Callbacks are given the owner's handle, so it must have one during all the calls that take an owner. They throw if a
// callback fails. The destructor calls no callback.
class Attributes {
 public:
  Attributes();
  ~Attributes();

  bool empty() const { return entries_.empty(); }
  const AttributeValue* find(const Keyval& key) const;  // the address is valid until the attribute is deleted

  void set(Object& owner, Keyval& key, AttributeValue value);
  void erase(Object& owner, const Keyval& key);

  // Deletes all attributes, the newest first. Used when the owner is freed.
  void erase_all(Object& owner);

  // Used when the owner is duplicated. If a callback fails, the copies made so far are erased.
  void copy_to(Object& owner, Attributes& copies, Object& new_owner) const;

 private:
  struct Entry;

  std::shared_ptr<Entry> entry_of(const Keyval& key) const;
  void discard_all(Object& owner);  // like erase_all(), but ignores callbacks that fail

  std::vector<std::shared_ptr<Entry>> entries_;
};

}  // namespace mpid::attached
