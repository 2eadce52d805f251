#include "mpid/supervisor/node/segment.hpp"

#include <fcntl.h>
#include <sys/mman.h>

namespace mpid {

Result<Segment> Segment::create(std::size_t local_ranks) {
  Segment segment;
  segment.memory_.reset(::memfd_create("mpid-segment", MFD_CLOEXEC));
  if (!segment.memory_) return errno_error("memfd_create");
  const std::size_t bytes = segment_bytes(local_ranks);
  if (::ftruncate(segment.memory_.get(), static_cast<off_t>(bytes)) < 0) {
    return errno_error("grow to {} bytes{}", bytes, errno == EFBIG ? ", past the hard limit of `ulimit -f`" : "");
  }
  void* board = ::mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, segment.memory_.get(), 0);
  if (board == MAP_FAILED) return errno_error("mmap");
  segment.board_.reset(static_cast<Board*>(board));
  segment.board_->version = board_version;
  return segment;
}

Result<Fd> Segment::share() const {
  Fd copy{::fcntl(memory_.get(), F_DUPFD_CLOEXEC, 0)};
  if (!copy) return errno_error("duplicate a descriptor");
  return copy;
}

void Segment::Unmap::operator()(Board* board) const { ::munmap(board, sizeof(Board)); }

}  // namespace mpid
