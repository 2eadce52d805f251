// The user's data of one read or write, as a stream of bytes in the file's representation.
#pragma once

#include <memory>

#include "libmpi/io/view.hpp"

namespace mpid::io {

// A buffer that grows on demand. It is not initialised, and loses its contents when it grows.
class Workspace {
 public:
  std::span<std::byte> take(Count bytes) {
    if (bytes > capacity_) {
      memory_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
      capacity_ = bytes;
    }
    return {memory_.get(), static_cast<std::size_t>(bytes)};
  }

 private:
  std::unique_ptr<std::byte[]> memory_;
  Count capacity_ = 0;
};

class Access {
 public:
  // For a write, this converts the data to the file's representation.
  Access(Direction direction, UserData data, const View& view);

  Direction direction() const { return direction_; }
  bool writes() const { return direction_ == Direction::write; }
  Count bytes() const { return static_cast<Count>(stream_.bytes); }
  bool is_converted() const { return !representation_->is_native(); }
  bool contiguous() const { return stream_.layout == nullptr; }

  // A part of the stream as contiguous bytes: the user's memory if that is contiguous, or else a copy in `workspace`.
  // After reading into it, pass the part that was filled to deliver().
  std::span<std::byte> stage(ByteRange part, Workspace& workspace) const;
  void deliver(Count start, std::span<const std::byte> staged) const;

  // Converts what was read. Returns the size in memory of the first `moved` bytes of the stream.
  Count finish(Count moved) const;

 private:
  Direction direction_;
  UserData data_;
  const Representation* representation_;
  Workspace converted_;
  Buffer stream_;
};

}  // namespace mpid::io
