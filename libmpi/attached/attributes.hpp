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

// What another language reads depends on the one that stored the value, so that is kept too.
struct AttributeValue {
  enum class Form : std::uint8_t { pointer, fortran_address, fortran_integer };

  std::intptr_t word = 0;
  Form form = Form::pointer;
};

// Its number is its handle, which it keeps until the user has freed it and its last attribute is gone.
class Keyval : public Object {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::keyval;
  // Both get the lock held, call the user's function Unlocked, and throw if that fails. Either may be empty.
  using Copy = std::function<std::optional<AttributeValue>(Object& owner, Keyval& key, const AttributeValue& value)>;
  using Delete = std::function<void(Object& owner, Keyval& key, const AttributeValue& value)>;

  Keyval(ObjectKind owner_kind, Copy on_copy, Delete on_delete)
      : Object(object_kind), owner_kind(owner_kind), on_copy(std::move(on_copy)), on_delete(std::move(on_delete)) {}

  const ObjectKind owner_kind;
  const Copy on_copy;
  const Delete on_delete;
  bool freed = false;
};

// Callbacks are given the owner's handle, so it must have one during all the calls that take an owner. They throw if a
// callback fails. The destructor calls no callback.
class Attributes {
 public:
  Attributes();
  ~Attributes();

  bool empty() const { return entries_.empty(); }
  const AttributeValue* find(const Keyval& key) const;  // it stays where it is until it is deleted

  void set(Object& owner, Keyval& key, AttributeValue value);
  void erase(Object& owner, const Keyval& key);

  // For the calls that free: the newest first.
  void erase_all(Object& owner);

  // For the calls that duplicate. After a failure the copies made so far have been erased again.
  void copy_to(Object& owner, Attributes& copies, Object& new_owner) const;

 private:
  struct Entry;

  std::shared_ptr<Entry> entry_of(const Keyval& key) const;
  void discard_all(Object& owner);  // goes on where a callback fails

  std::vector<std::shared_ptr<Entry>> entries_;
};

}  // namespace mpid::attached
