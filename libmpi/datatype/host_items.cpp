#include "libmpi/datatype/host_items.hpp"

namespace mpid::datatype {

ItemStorage::ItemStorage(Count count, const Datatype& type) {
  constexpr Count alignment = alignof(std::max_align_t);
  const Datatype::Span span = type.span(count);
  const Count misalignment = span.offset & (alignment - 1);
  memory_ = std::make_unique_for_overwrite<std::byte[]>(span.bytes + misalignment);
  base_ = Datatype::displaced(memory_.get(), misalignment - span.offset);
}

HostItems::HostItems(const void* base, Count count, const Datatype& type)
    : original_(type.buffer(base, count)), base_(Datatype::displaced(base, 0)) {
  if (!original_.is_on_gpu()) return;
  storage_ = std::make_unique<ItemStorage>(count, type);
  base_ = storage_->base();
  copy_ = type.host_buffer(base_, count);
  copy_stream(original_, copy_, copy_.bytes);
}

void HostItems::write_back() const {
  if (storage_) copy_stream(copy_, original_, copy_.bytes);
}

}  // namespace mpid::datatype
