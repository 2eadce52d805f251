// A datatype: a list of basic types and their displacements. It never changes once it is built.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "libmpi/attached/attributes.hpp"
#include "libmpi/datatype/predefined.hpp"
#include "libmpi/datatype/shape.hpp"
#include "libmpi/memory/driver.hpp"
#include "libmpi/support/buffer.hpp"
#include "libmpi/support/object.hpp"

namespace mpid::datatype {

struct Definition;
class GpuType;

// An entry of a type's signature: `count` consecutive items of one type.
struct Member {
  Ref<const Datatype> type;
  Count count = 0;
};

// The layout, bounds and signature of a type.
struct TypeMap {
  Shape shape;
  Count lower_bound = 0;
  Count extent = 0;
  Count true_lower_bound = 0;
  Count true_extent = 0;
  bool marked_lower_bound = false;  // set by resizing, and inherited by all that is built from the type
  bool marked_upper_bound = false;
  std::uint8_t alignment = 1;
  std::uint32_t depth = 0;
  Count elements = 0;  // a pair has two
  Count external32_size = 0;
  const Datatype* made_of = nullptr;  // the predefined type, if all the data is of one
  std::vector<Member> members;        // none of them empty; none at all if the type is a single element
};

class Datatype final : public Object, public Layout {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::datatype;
  // `definition` is null for a named type, and for one that no user sees.
  Datatype(TypeMap map, std::shared_ptr<const Definition> definition, const Predefined* predefined = nullptr);
  ~Datatype() override;

  Count size() const { return map_.shape.bytes; }
  Count lower_bound() const { return map_.lower_bound; }
  Count extent() const { return map_.extent; }  // may be 0 or negative
  Count true_lower_bound() const { return map_.true_lower_bound; }
  Count true_extent() const { return map_.true_extent; }
  const TypeMap& map() const { return map_; }
  const std::shared_ptr<const Definition>& definition() const { return definition_; }

  const Predefined* predefined() const { return predefined_; }  // also for the types of MPI_Type_create_f90_*
  const Datatype* made_of() const { return map_.made_of; }      // null if the type is mixed, or empty

  bool committed() const { return committed_; }
  void commit() { committed_ = true; }

  // Whether any number of items are contiguous. They then start at true_lower_bound().
  bool dense() const { return dense_; }

  // The buffer may refer to this type: whoever keeps it past the user's call keeps a Ref too.
  [[gnu::always_inline]] Buffer buffer(const void* base, Count count) const {
    auto [start, bytes, layout] = host_buffer(base, count);  // a copy of the whole would stall the processor
    if (memory::may_have_driver()) [[unlikely]]
      layout = locate(start, bytes, layout != nullptr);
    return {start, bytes, layout};
  }
  // The same without asking where the memory lies: for our own, or for a base that is only an offset.
  [[gnu::always_inline]] Buffer host_buffer(const void* base, Count count) const {
    const auto bytes = static_cast<std::uint64_t>(count * size());
    if (dense_ || (count <= 1 && map_.shape.pattern == nullptr)) [[likely]]
      return bytes_at(displaced(base, map_.shape.offset), bytes);
    return {displaced(base, 0), bytes, this};
  }

  // The bytes that `count` items span, relative to the base address. A temporary copy must cover these.
  struct Span {
    Count offset = 0;
    Count bytes = 0;
  };
  Span span(Count count) const;

  // Visits the contiguous runs of `count` items in packing order. Adjacent runs are merged.
  void for_each_run(Count count, RunVisitor visit) const {
    visit_shape(map_.shape, extent(), 0, count * size(), visit);
  }
  // The same for `bytes` of the packed stream, from `skip` on.
  void for_each_run(Count skip, Count bytes, RunVisitor visit) const {
    visit_shape(map_.shape, extent(), skip, bytes, visit);
  }

  void pack(const std::byte* base, std::uint64_t offset, std::span<std::byte> piece) const override;
  void unpack(std::byte* base, std::uint64_t offset, std::span<const std::byte> piece) const override;
  const Object* owner() const override { return this; }

  // Address arithmetic that is also defined for MPI_BOTTOM, which is null.
  static std::byte* displaced(const void* base, Count offset) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(base) + static_cast<std::uintptr_t>(offset));
  }

 private:
  [[gnu::cold]] const Layout* locate(const std::byte* base, std::uint64_t bytes, bool has_gaps) const;

  bool committed_;
  bool dense_;
  TypeMap map_;
  const Predefined* predefined_;
  std::shared_ptr<const Definition> definition_;
  mutable std::unique_ptr<GpuType> on_gpu_;

 public:  // these come last, so that the fields which every message reads share a cache line
  attached::Attributes attributes;
  std::string name;
};

// The type that a buffer of Datatype::buffer() refers to. Null if it is contiguous.
inline const Datatype* type_of(const Buffer& data) {
  return data.layout != nullptr ? static_cast<const Datatype*>(data.layout->owner()) : nullptr;
}

// For one of Datatype::host_buffer(), whose base has become an address.
Buffer located(const Buffer& data);

// Serialises a type for another process of the same architecture. The decoded type is committed, and has the same
// layout, bounds and made_of(), but no other signature. For a predefined type, sending its TypeId is shorter.
std::vector<std::byte> encode(const Datatype& type);
Ref<Datatype> decode(std::span<const std::byte> encoded);

}  // namespace mpid::datatype
