// The forms that data may have in a file: "native", "internal", "external32", and those that users register.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "libmpi/datatype/datatype.hpp"

namespace mpid::io {

// What a user's call reads or writes.
struct UserData {
  void* base = nullptr;
  Count count = 0;
  Ref<const datatype::Datatype> type;

  Buffer buffer() const { return type->buffer(base, count); }
};

class Representation {
 public:
  explicit Representation(std::string name) : name_(std::move(name)) {}
  Representation(const Representation&) = delete;
  virtual ~Representation() = default;

  const std::string& name() const { return name_; }

  // The layout of `type` in a file of this representation, as a datatype of bytes.
  Ref<const datatype::Datatype> in_file(const datatype::Datatype& type) const;

  // If true, the three functions below need not be called.
  virtual bool is_native() const { return false; }
  virtual Count element_size(const datatype::Datatype& element) const = 0;
  virtual void encode(const UserData& data, std::span<std::byte> out) const = 0;
  // `in` may end early. Returns the native size of the whole elements in it.
  virtual Count decode(std::span<std::byte> in, const UserData& data) const = 0;

 private:
  std::string name_;
};

// These are called with the engine lock held, and throw if the user's function fails. An empty conversion leaves the
// bytes as they are.
struct UserConversions {
  using Convert = std::function<void(const UserData& data, Count position, Count elements, std::byte* in_file)>;

  Convert read;
  Convert write;
  std::function<Count(const datatype::Datatype& element)> extent;
};

void register_representation(const std::string& name, UserConversions conversions);
const Representation& find_representation(const std::string& name);

}  // namespace mpid::io
