// What MPI's handles refer to. The engine lock guards all of it, so counts are plain integers.
#pragma once

#include <cstdint>
#include <utility>

#include "libmpi/support/assertion.hpp"

namespace mpid::inline support {

enum class ObjectKind : std::uint8_t {
  communicator,
  datatype,
  error_handler,
  file,
  group,
  info,
  keyval,
  message,
  op,
  request,
  session,
  window,
};

// An index into the table of handles.hpp. A predefined object has the value of its handle in the standard ABI.
using HandleIndex = std::uint32_t;

// It starts with one reference, its creator's. So one on the stack, or inside another, is never deleted by release().
// A class that handles can refer to declares `static constexpr ObjectKind object_kind`.
class Object {
 public:
  explicit Object(ObjectKind kind) : kind_(kind) {}
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  ObjectKind kind() const { return kind_; }
  HandleIndex handle() const { return handle_; }  // 0 while the user has none

  void retain() const { ++references_; }
  void release() const {
    MPID_ASSERT(references_ > 0);
    if (--references_ == 0) delete this;
  }

 private:
  friend class HandleTable;

  mutable std::uint32_t references_ = 1;
  HandleIndex handle_ = 0;
  std::uint32_t user_references_ = 0;
  ObjectKind kind_;
};

// A counted reference, or none.
template <class T>
class Ref {
 public:
  Ref() = default;
  Ref(T& object) : object_(&object) { object.retain(); }
  Ref(T* object) : object_(object) {
    if (object_ != nullptr) object_->retain();
  }
  Ref(const Ref& other) : Ref(other.object_) {}
  Ref(Ref&& other) noexcept : object_(other.leak()) {}
  template <class Derived>
  Ref(Ref<Derived> other) : object_(other.leak()) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr) object_->release();
  }

  // Takes over a reference that is counted already.
  static Ref adopt(T* object) {
    Ref ref;
    ref.object_ = object;
    return ref;
  }
  T* leak() { return std::exchange(object_, nullptr); }

  explicit operator bool() const { return object_ != nullptr; }
  T* get() const { return object_; }
  T* operator->() const { return object_; }
  T& operator*() const { return *object_; }

 private:
  T* object_ = nullptr;
};

template <class T, class... Args>
Ref<T> make_ref(Args&&... args) {
  return Ref<T>::adopt(new T(std::forward<Args>(args)...));
}

}  // namespace mpid::inline support
