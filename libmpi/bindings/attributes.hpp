// What the attribute and name functions of communicators, datatypes and windows have in common.
#pragma once

#include "libmpi/attached/attributes.hpp"
#include "libmpi/bindings/arguments.hpp"
#include "libmpi/bindings/callbacks.hpp"

namespace mpid::bindings {

// Also accepts a key that has been freed but still has attributes.
inline attached::Keyval& checked_keyval(ObjectKind owner_kind, int keyval) {
  auto* key = handles.find<attached::Keyval>(static_cast<HandleIndex>(keyval));
  if (key == nullptr) fail(ErrorCode::keyval, "{} is not an attribute key that the program has made", keyval);
  if (key->owner_kind != owner_kind) fail(ErrorCode::keyval, "key {} was made for another kind of object", keyval);
  return *key;
}

// The value as C reads it. For a value that Fortran has stored, that is its address.
inline void* as_pointer(const attached::AttributeValue& value) {
  if (value.form != attached::AttributeValue::Form::pointer) return const_cast<std::intptr_t*>(&value.word);
  return reinterpret_cast<void*>(value.word);  // NOLINT(performance-no-int-to-ptr)
}

inline attached::AttributeValue from_pointer(void* pointer) { return {reinterpret_cast<std::intptr_t>(pointer)}; }

inline void call_attribute_function(const char* role, int keyval, auto function, auto... arguments) {
  const int result = [&] {
    const Unlocked unlocked;
    return function(arguments...);
  }();
  if (result != MPI_SUCCESS) fail(core_error(result), "the {} callback of attribute key {} failed", role, keyval);
}

template <class Handle>
using CopyFunction = int(Handle, int, void*, void*, void*, int*);
template <class Handle>
using DeleteFunction = int(Handle, int, void*, void*);

template <class Handle>
attached::Keyval::Copy copying_by(auto function, void* extra_state) {
  return [=](Object& owner, attached::Keyval& key, const attached::AttributeValue& value) {
    const auto keyval = static_cast<int>(key.handle());
    void* copy = nullptr;
    int flag = 0;
    call_attribute_function("copy", keyval, function, handle_of<Handle>(owner), keyval, extra_state, as_pointer(value),
                            static_cast<void*>(&copy), &flag);
    return flag != 0 ? std::optional{from_pointer(copy)} : std::nullopt;
  };
}

template <class Handle>
attached::Keyval::Delete deleting_by(auto function, void* extra_state) {
  return [=](Object& owner, attached::Keyval& key, const attached::AttributeValue& value) {
    const auto keyval = static_cast<int>(key.handle());
    call_attribute_function("delete", keyval, function, handle_of<Handle>(owner), keyval, as_pointer(value),
                            extra_state);
  };
}

// Some ABIs define the predefined callbacks as numbers, not functions. `duplicate` is this ABI's MPI_*_DUP_FN, which is
// recognised and never called.
template <class Handle>
attached::Keyval::Copy copy_callback(CopyFunction<Handle>* function, CopyFunction<Handle>* duplicate,
                                     void* extra_state) {
  given_last.function = reinterpret_cast<void*>(function);
  if (function == nullptr) return {};
  if (function == duplicate)
    return [](Object&, attached::Keyval&, const attached::AttributeValue& value) { return value; };
  return copying_by<Handle>(function, extra_state);
}

template <class Handle>
attached::Keyval::Delete delete_callback(DeleteFunction<Handle>* function, void* extra_state) {
  given_last.delete_function = reinterpret_cast<void*>(function);
  given_last.extra_state = extra_state;
  return function != nullptr ? deleting_by<Handle>(function, extra_state) : attached::Keyval::Delete{};
}

inline void give_keyval(ObjectKind owner_kind, attached::Keyval::Copy on_copy, attached::Keyval::Delete on_delete,
                        int* keyval) {
  required(keyval, "the new key");
  *keyval = static_cast<int>(
      handles.publish(*make_ref<attached::Keyval>(owner_kind, std::move(on_copy), std::move(on_delete))));
}

inline void free_keyval(ObjectKind owner_kind, int* keyval) {
  attached::Keyval& key = checked_keyval(owner_kind, required(keyval, "the key"));
  if (!std::exchange(key.freed, true)) handles.withdraw(key);
  *keyval = MPI_KEYVAL_INVALID;
}

void set_attribute(auto& owner, int keyval, void* value) {
  owner.attributes.set(owner, checked_keyval(owner.kind(), keyval), from_pointer(value));
}

void delete_attribute(auto& owner, int keyval) { owner.attributes.erase(owner, checked_keyval(owner.kind(), keyval)); }

inline void store_attribute(void* out, int* flag, std::optional<const void*> value) {
  required(out, "the value");
  store(flag, value.has_value(), "the flag");
  if (value) *static_cast<const void**>(out) = *value;
}

void get_attribute(const auto& owner, int keyval, void* out, int* flag) {
  const attached::AttributeValue* value = owner.attributes.find(checked_keyval(owner.kind(), keyval));
  store_attribute(out, flag, value != nullptr ? std::optional<const void*>{as_pointer(*value)} : std::nullopt);
}

// Trailing blanks are dropped.
void set_name(auto& owner, const char* name) {
  const std::string_view text = checked_text(name, "the name").substr(0, MPI_MAX_OBJECT_NAME - 1);
  owner.name = text.substr(0, text.find_last_not_of(' ') + 1);
}

inline void get_name(std::string_view name, char* out, int* length) {
  store(length, store_text(out, MPI_MAX_OBJECT_NAME, name, "the name"), "the length");
}

}  // namespace mpid::bindings
