// The data of one read or write, as the stream of bytes that it is in the file.
#pragma once

#include <memory>

#include "libmpi/io/view.hpp"

namespace mpid::io {

// Memory that grows on demand, and is neither cleared nor kept when it does.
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
  // It converts data that is to be written.
  Access(Direction direction, UserData data, const View& view);

  Direction direction() const { return direction_; }
  bool writes() const { return direction_ == Direction::write; }
  Count bytes() const { return static_cast<Count>(stream_.bytes); }
  bool in_a_row() const { return stream_.layout == nullptr; }

  // A part of the stream in a row: the data itself if it lies so, or else a copy in `workspace`. After a read into it,
  // give the part that was filled to deliver().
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
