#include "libmpi/datatype/datatype.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "libmpi/datatype/gpu_type.hpp"
#include "libmpi/memory/allocation.hpp"

namespace mpid::datatype {

Datatype::Datatype(TypeMap map, std::shared_ptr<const Definition> definition, const Predefined* predefined)
    : Object(object_kind),
      committed_(predefined != nullptr),
      dense_(map.shape.pattern == nullptr && (map.extent == map.shape.bytes || map.shape.bytes == 0)),
      map_(std::move(map)),
      predefined_(predefined),
      definition_(std::move(definition)) {
  if (predefined != nullptr && definition_ == nullptr && size() != 0) map_.made_of = this;
}

Datatype::~Datatype() = default;

Datatype::Span Datatype::span(Count count) const {
  if (count == 0 || size() == 0) return {};
  const Count last = (count - 1) * extent();
  return {.offset = true_lower_bound() + std::min<Count>(last, 0), .bytes = true_extent() + std::abs(last)};
}

const Layout* Datatype::locate(const std::byte* base, std::uint64_t bytes, bool has_gaps) const {
  if (!has_gaps) return memory::located_bytes_at(base, bytes).layout;
  if (bytes == 0 || memory::loaded_driver() == nullptr) return this;
  if (!on_gpu_) on_gpu_ = std::make_unique<GpuType>(*this);
  if (on_gpu_->find_on_gpu(base, bytes, memory::take_if_on_gpu) == nullptr) return this;
  return on_gpu_.get();
}

Buffer located(const Buffer& data) {
  if (!memory::may_have_driver()) return data;
  const Datatype* type = type_of(data);
  if (type == nullptr) return memory::located_bytes_at(data.base, data.bytes);
  return type->buffer(data.base, static_cast<Count>(data.bytes) / type->size());
}

void Datatype::pack(const std::byte* base, std::uint64_t offset, std::span<std::byte> piece) const {
  pack_shape(map_.shape, extent(), base, static_cast<Count>(offset), piece);
}

void Datatype::unpack(std::byte* base, std::uint64_t offset, std::span<const std::byte> piece) const {
  unpack_shape(map_.shape, extent(), base, static_cast<Count>(offset), piece);
}

}  // namespace mpid::datatype
