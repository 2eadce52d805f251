#include "libmpi/io/independent.hpp"

#include <algorithm>
#include <cstring>

#include "libmpi/support/tuning.hpp"

namespace mpid::io {
namespace {

// Data sieving: short runs that lie close together are cut out of one larger read that includes the gaps. Writes cannot
// do this, since the gaps may belong to another process.
class SievingReader {
 public:
  SievingReader(const Storage& storage, Count last_offset) : storage_(storage), last_offset_(last_offset) {}

  Count read(Count offset, std::span<std::byte> into) {
    const Count bytes = std::ssize(into);
    const Count gap = offset - previous_end_;
    previous_end_ = offset + bytes;
    if (offset < held_.begin || offset + bytes > held_.end) {
      if (gap < 0 || gap + bytes > tuning.io.sieve_max_step_bytes) return storage_.read(offset, into);
      window_ = workspace_.take(std::min(tuning.io.sieve_read_bytes, last_offset_ - offset));
      held_ = {offset, offset + storage_.read(offset, window_)};
    }
    const Count available = std::min(bytes, held_.end - offset);
    std::memcpy(into.data(), window_.data() + (offset - held_.begin), available);
    return available;
  }

 private:
  const Storage& storage_;
  Count last_offset_;
  Count previous_end_ = INT64_MAX;
  Workspace workspace_;
  std::span<std::byte> window_;
  ByteRange held_;
};

void write_runs(const Storage& storage, const View& view, ByteRange positions, std::span<const std::byte> data) {
  view.for_each_run(positions, [&](Count offset, Count bytes) {
    storage.write(offset, data.first(bytes));
    data = data.subspan(bytes);
  });
}

Count read_runs(const Storage& storage, const View& view, ByteRange positions, std::span<std::byte> into) {
  SievingReader reader{storage, view.offsets_around(positions).end};
  Count done = 0;
  bool ended = false;
  view.for_each_run(positions, [&](Count offset, Count bytes) {
    if (ended) return;
    const Count got = reader.read(offset, into.subspan(done, bytes));
    done += got;
    ended = got < bytes;
  });
  return done;
}

}  // namespace

Count transfer_independently(const Storage& storage, const View& view, const Access& access, ByteRange positions) {
  const Count step = access.contiguous() ? access.bytes() : tuning.io.staging_bytes;
  Workspace workspace;
  for (Count done = 0; done < access.bytes(); done += step) {
    const ByteRange part{done, std::min(access.bytes(), done + step)};
    const ByteRange part_positions{positions.begin + part.begin, positions.begin + part.end};
    const std::span<std::byte> staged = access.stage(part, workspace);
    if (access.writes()) {
      write_runs(storage, view, part_positions, staged);
      continue;
    }
    const Count got = read_runs(storage, view, part_positions, staged);
    access.deliver(done, staged.first(got));
    if (got < part.bytes()) return done + got;
  }
  return access.bytes();
}

}  // namespace mpid::io
