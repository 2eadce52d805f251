#include "libmpi/transport/ofi/copies.hpp"

#include <rdma/fi_rma.h>

#include <algorithm>

#include "libmpi/support/memcheck.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::transport::ofi {

void Copies::add(Direction direction, const Buffer& local, RemoteAddress remote, RemoteMemory::Done done) {
  const auto added = copies_.insert(copies_.end(), {direction, local, remote, std::move(done)});
  if (waiting_ == copies_.end()) waiting_ = added;
}

// A copy is registered only when its turn has come, so those that wait pin nothing.
void Copies::begin(Copy& copy) const {
  const Buffer& local = copy.local;
  if (local.layout != nullptr) return;
  const bool is_read = copy.direction == Direction::read;
  if (is_read) mark_as_written(local.base, local.bytes);
  if (endpoint_.needs_local_registration() && local.bytes >= tuning.device.min_registered_bytes) {
    Result<Registration> made = endpoint_.register_memory({local.base, local.bytes}, is_read ? FI_READ : FI_WRITE);
    if (made) copy.registration = std::move(*made);
  }
  copy.is_direct = copy.registration || !endpoint_.needs_local_registration();
}

Result<void> Copies::post_waiting(fi_addr_t peer) {
  while (waiting_ != copies_.end() && bytes_under_way_ < tuning.ofi.max_copied_bytes_under_way) {
    Copy& copy = *waiting_;
    const bool is_write = copy.direction == Direction::write;
    Work* work = is_write || write_count_ == 0 ? pool_.take(piece_count_) : nullptr;
    if (work == nullptr) break;
    work->assign(Work::Kind::copy, connection_);
    if (!std::exchange(copy.has_begun, true)) begin(copy);

    const std::uint64_t most_bytes =
        std::min<std::uint64_t>(copy.is_direct ? tuning.device.max_work_request_bytes : buffer_bytes,
                                endpoint_.info->ep_attr->max_msg_size / piece_alignment * piece_alignment);
    const Piece piece{work, copy.posted_bytes, std::min(most_bytes, copy.local.bytes - copy.posted_bytes)};
    if (const ssize_t status = post(copy, piece, peer); status != 0) {
      pool_.give_back(*work);
      return status == -FI_EAGAIN ? Result<void>{} : outcome(is_write ? "fi_writemsg" : "fi_read", status);
    }
    pieces_.push_back(piece);
    ++piece_count_;
    if (is_write) ++write_count_;
    bytes_under_way_ += piece.bytes;
    copy.posted_bytes += piece.bytes;
    if (copy.posted_bytes == copy.local.bytes) ++waiting_;
  }
  return {};
}

ssize_t Copies::post(const Copy& copy, const Piece& piece, fi_addr_t peer) const {
  Work& work = *piece.work;
  const iovec local{copy.is_direct ? copy.local.base + piece.offset : work.buffer, piece.bytes};
  void* descriptor = copy.is_direct ? copy.registration.descriptor() : work.descriptor;
  const fi_rma_iov remote{Endpoint::address_for_provider(copy.remote + piece.offset), piece.bytes, copy.remote.key};
  fid_ep* handle = endpoint_.handle.get();
  if (copy.direction == Direction::read) {
    return ::fi_read(handle, local.iov_base, local.iov_len, descriptor, peer, remote.addr, remote.key, &work);
  }
  if (!copy.is_direct) copy.local.pack(piece.offset, {work.buffer, piece.bytes});
  const fi_msg_rma request{&local, &descriptor, 1, peer, &remote, 1, &work};
  return ::fi_writemsg(handle, &request, FI_COMPLETION | FI_DELIVERY_COMPLETE);
}

bool Copies::retire() {
  bool moved = false;
  while (!pieces_.empty() && pieces_.front().work->has_ended) {
    const Piece piece = pieces_.front();
    pieces_.pop_front();
    Copy& copy = copies_.front();
    if (copy.direction == Direction::write) {
      --write_count_;
    } else if (!copy.is_direct) {
      copy.local.unpack(piece.offset, {piece.work->buffer, piece.bytes});
    }
    pool_.give_back(*piece.work);
    --piece_count_;
    bytes_under_way_ -= piece.bytes;
    moved = true;
    if (piece.offset + piece.bytes < copy.local.bytes) continue;
    const RemoteMemory::Done done = std::move(copy.done);
    copies_.pop_front();
    done(true);
  }
  return moved;
}

}  // namespace mpid::transport::ofi
