#include "libmpi/io/representation.hpp"

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include "libmpi/datatype/definition.hpp"
#include "libmpi/datatype/external32.hpp"
#include "libmpi/datatype/host_items.hpp"
#include "libmpi/datatype/signature.hpp"
#include "libmpi/datatype/type_map_builder.hpp"
#include "libmpi/support/error.hpp"
#include "mpid/base/text.hpp"

namespace mpid::io {
namespace {

class Native final : public Representation {
 public:
  using Representation::Representation;

  bool is_native() const override { return true; }
  Count element_size(const datatype::Datatype& element) const override { return element.size(); }
  void encode(const UserData& data, std::span<std::byte> out) const override { data.buffer().pack(0, out); }
  Count decode(std::span<std::byte> in, const UserData& data) const override {
    data.buffer().unpack(0, in);
    return std::ssize(in);
  }
};

class External32 final : public Representation {
 public:
  External32() : Representation("external32") {}

  Count element_size(const datatype::Datatype& element) const override { return element.map().external32_size; }
  void encode(const UserData& data, std::span<std::byte> out) const override {
    datatype::pack_external32(data.base, data.count, *data.type, out.data());
  }
  Count decode(std::span<std::byte> in, const UserData& data) const override {
    return datatype::unpack_external32(in, data.base, data.count, *data.type);
  }
};

class Registered final : public Representation {
 public:
  Registered(std::string name, UserConversions user) : Representation(std::move(name)), user_(std::move(user)) {}

  Count element_size(const datatype::Datatype& element) const override {
    const Count size = user_.extent(element);
    if (size <= 0) {
      fail(ErrorCode::conversion, "\"{}\" gives {} an extent of {}", name(), element.predefined()->name, size);
    }
    return size;
  }

  void encode(const UserData& data, std::span<std::byte> out) const override {
    if (user_.write) {
      const datatype::HostItems items(data.base, data.count, *data.type);
      return void(convert(user_.write, {items.base(), data.count, data.type}, out));
    }
    require_native_sizes(*data.type);
    data.buffer().pack(0, out);
  }

  Count decode(std::span<std::byte> in, const UserData& data) const override {
    if (user_.read) {
      const datatype::HostItems items(data.base, data.count, *data.type);
      const Count elements = convert(user_.read, {items.base(), data.count, data.type}, in);
      items.write_back();
      return datatype::bytes_of_elements(*data.type, elements);
    }
    require_native_sizes(*data.type);
    data.buffer().unpack(0, in);
    return std::ssize(in);
  }

 private:
  void require_native_sizes(const datatype::Datatype& type) const {
    if (in_file(type)->size() != type.size()) {
      fail(ErrorCode::conversion, "\"{}\" changes the size of the data, but has no function to convert it", name());
    }
  }

  // Hands the user all the whole elements in `bytes`, in batches that an int can count. Returns their number.
  Count convert(const UserConversions::Convert& function, const UserData& data, std::span<std::byte> bytes) const {
    constexpr Count largest_batch = 1 << 30;
    Count position = 0;
    Count batch = 0;
    std::byte* batch_start = bytes.data();
    const auto flush = [&] {
      if (batch != 0) function(data, position, batch, batch_start);
      position += std::exchange(batch, 0);
      batch_start = bytes.data();
    };
    Count room = std::ssize(bytes);
    datatype::for_each_element(*data.type, data.count, [&](const datatype::Datatype& element, Count wanted) {
      const Count size = element_size(element);
      Count elements = std::min(wanted, room / size);
      room = elements == wanted ? room - (elements * size) : 0;
      while (elements > 0) {
        const Count taken = std::min(elements, largest_batch - batch);
        elements -= taken;
        batch += taken;
        bytes = bytes.subspan(taken * size);
        if (batch == largest_batch) flush();
      }
    });
    flush();
    return position;
  }

  UserConversions user_;
};

// Rebuilds a type with the same constructors, from elements of the file's sizes. So displacements that were given in
// items scale, and those that were given in bytes do not, as the standard requires.
class Rescaler {
 public:
  explicit Rescaler(const Representation& representation) : representation_(representation) {}

  Ref<const datatype::Datatype> rescale(const datatype::Datatype& type) {
    if (const auto known = done_.find(&type); known != done_.end()) return known->second;
    return done_[&type] = type.predefined() != nullptr ? rescale_predefined(type) : rescale_derived(type);
  }

 private:
  Ref<const datatype::Datatype> rescale_predefined(const datatype::Datatype& type) const {
    if (type.size() == 0) return type;
    datatype::TypeMapBuilder builder;
    Count bytes = 0;
    datatype::for_each_element(type, 1, [&](const datatype::Datatype& element, Count count) {
      bytes = datatype::checked_sum(bytes, datatype::checked_product(count, representation_.element_size(element)));
    });
    builder.add(datatype::predefined_type(datatype::TypeId::byte), {.length = bytes});
    return make_ref<datatype::Datatype>(builder.finish(), nullptr);
  }

  Ref<const datatype::Datatype> rescale_derived(const datatype::Datatype& type) {
    datatype::Definition definition = *type.definition();
    for (Ref<const datatype::Datatype>& old : definition.types) old = rescale(*old);
    return datatype::create(std::move(definition));
  }

  const Representation& representation_;
  std::unordered_map<const datatype::Datatype*, Ref<const datatype::Datatype>> done_;
};

std::vector<const Representation*>& registry() {
  static auto& all =
      *new std::vector<const Representation*>{new Native("native"), new Native("internal"), new External32};
  return all;
}

const Representation* named(const std::string& name) {
  const auto found =
      std::find_if(registry().begin(), registry().end(), [&](auto* each) { return each->name() == name; });
  return found != registry().end() ? *found : nullptr;
}

}  // namespace

Ref<const datatype::Datatype> Representation::in_file(const datatype::Datatype& type) const {
  return is_native() ? Ref<const datatype::Datatype>{type} : Rescaler{*this}.rescale(type);
}

void register_representation(const std::string& name, UserConversions conversions) {
  if (named(name) != nullptr) fail(ErrorCode::dup_datarep, "the data representation \"{}\" exists already", name);
  registry().push_back(new Registered(name, std::move(conversions)));
}

const Representation& find_representation(const std::string& name) {
  const Representation* found = named(name);
  // Open MPI and MPICH take these too, and Fortran programs rely on it.
  if (found == nullptr && (name == "NATIVE" || name == "INTERNAL" || name == "EXTERNAL32"))
    found = named(lowercase(name));
  if (found == nullptr) {
    fail(ErrorCode::unsupported_datarep,
         R"(the data representation "{:.128}" is not "native", "internal", "external32" or a registered one)", name);
  }
  return *found;
}

}  // namespace mpid::io
