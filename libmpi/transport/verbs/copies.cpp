#include "libmpi/transport/verbs/copies.hpp"

#include <algorithm>

#include "libmpi/support/memcheck.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::transport::verbs {

void Copies::start(Direction direction, const Buffer& local, RemoteAddress remote, RemoteMemory::Done done) {
  const auto added = copies_.insert(copies_.end(), {direction, local, remote, std::move(done)});
  if (waiting_ == copies_.end()) waiting_ = added;
  post_waiting();
}

bool Copies::advance() {
  bool moved = post_waiting();
  while (copies_.begin() != waiting_ && copies_.front().last_work <= pair_.retired()) {
    const RemoteMemory::Done done = std::move(copies_.front().done);
    copies_.pop_front();
    done(true);
    moved = true;
  }
  return moved;
}

void Copies::fail_all() {
  const std::list<Copy> failed = std::exchange(copies_, {});
  waiting_ = copies_.end();
  for (const Copy& copy : failed) copy.done(false);
}

bool Copies::post_waiting() {
  bool moved = false;
  while (waiting_ != copies_.end() && post_piece(*waiting_)) {
    if (waiting_->posted_bytes == waiting_->local.bytes) ++waiting_;
    moved = true;
  }
  return moved;
}

// A copy is registered only when its turn has come, so those that wait pin nothing.
bool Copies::post_piece(Copy& copy) {
  const bool is_read = copy.direction == Direction::read;
  const Buffer& local = copy.local;
  if (!std::exchange(copy.has_begun, true) && local.layout == nullptr &&
      local.bytes >= tuning.device.min_registered_bytes) {
    copy.registration =
        device_.register_memory({local.base, local.bytes}, is_read ? Use::own_device_writes : Use::own_device_reads);
    if (is_read) mark_as_written(local.base, local.bytes);
  }
  const std::uint64_t most =
      copy.registration ? std::min(tuning.device.max_work_request_bytes, device_.port_limits.max_msg_sz) : piece_bytes;
  const Piece piece{&local, copy.posted_bytes,
                    static_cast<std::uint32_t>(std::min(most, local.bytes - copy.posted_bytes))};
  const RemoteAddress remote = copy.remote + piece.offset;
  if (!(is_read ? pair_.read(piece, copy.registration, remote) : pair_.write(piece, copy.registration, remote))) {
    return false;
  }
  copy.posted_bytes += piece.bytes;
  copy.last_work = pair_.posted();
  return true;
}

}  // namespace mpid::transport::verbs
