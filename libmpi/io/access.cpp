#include "libmpi/io/access.hpp"

#include <utility>

#include "libmpi/datatype/type_map_builder.hpp"
#include "libmpi/support/error.hpp"

namespace mpid::io {

Access::Access(Direction direction, UserData data, const View& view)
    : direction_(direction), data_(std::move(data)), representation_(&view.representation()), stream_(data_.buffer()) {
  if (bytes() == 0) return;
  if (view.empty()) {
    if (writes()) fail(ErrorCode::io, "the view's filetype is empty, so it has no place for {} bytes", bytes());
    stream_ = {};
    return;
  }
  if (!representation_->is_native()) {
    const std::span<std::byte> converted =
        converted_.take(datatype::checked_product(data_.count, representation_->in_file(*data_.type)->size()));
    stream_ = bytes_at(converted.data(), converted.size());
    if (writes()) representation_->encode(data_, converted);
  }
}

std::span<std::byte> Access::stage(ByteRange part, Workspace& workspace) const {
  if (contiguous()) return {stream_.base + part.begin, static_cast<std::size_t>(part.bytes())};
  const std::span<std::byte> staged = workspace.take(part.bytes());
  if (writes()) stream_.pack(part.begin, staged);
  return staged;
}

void Access::deliver(Count start, std::span<const std::byte> staged) const {
  if (!contiguous()) stream_.unpack(start, staged);
}

Count Access::finish(Count moved) const {
  if (moved == 0 || representation_->is_native()) return moved;
  if (writes()) return data_.count * data_.type->size();
  return representation_->decode({stream_.base, static_cast<std::size_t>(moved)}, data_);
}

}  // namespace mpid::io
