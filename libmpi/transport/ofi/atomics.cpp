#include "libmpi/transport/ofi/atomics.hpp"

#include <rdma/fi_atomic.h>

#include <cstring>
#include <new>

namespace mpid::transport::ofi {
namespace {

// In the buffer of the work, since a provider may want them registered.
struct Words {
  std::uint64_t found;
  std::uint64_t operand;
  std::uint64_t expected;
};

}  // namespace

bool Atomics::are_offered_by(const Endpoint& endpoint) {
  fid_ep* handle = endpoint.handle.get();
  std::size_t most = 0;
  return endpoint.has_remote_memory() && (endpoint.info->caps & FI_ATOMIC) != 0 &&
         ::fi_fetch_atomicvalid(handle, FI_UINT64, FI_ATOMIC_READ, &most) == 0 &&
         ::fi_fetch_atomicvalid(handle, FI_UINT64, FI_SUM, &most) == 0 &&
         ::fi_compare_atomicvalid(handle, FI_UINT64, FI_CSWAP, &most) == 0;
}

Result<void> Atomics::post_waiting(fi_addr_t peer) {
  Work* work = queue_.empty() || work_ != nullptr ? nullptr : pool_.take(0);
  if (work == nullptr) return {};
  work->assign(Work::Kind::copy, connection_);
  const Entry& entry = queue_.front();
  Words& words = *new (work->buffer) Words{0, entry.atomic.operand, entry.atomic.expected};
  fid_ep* handle = endpoint_.handle.get();
  void* descriptor = work->descriptor;
  const std::uint64_t address = Endpoint::address_for_provider(entry.word);
  const ssize_t status =
      entry.atomic.kind == Atomic::Kind::compare_and_swap
          ? ::fi_compare_atomic(handle, &words.operand, 1, descriptor, &words.expected, descriptor, &words.found,
                                descriptor, peer, address, entry.word.key, FI_UINT64, FI_CSWAP, work)
          : ::fi_fetch_atomic(handle, &words.operand, 1, descriptor, &words.found, descriptor, peer, address,
                              entry.word.key, FI_UINT64,
                              entry.atomic.kind == Atomic::Kind::add ? FI_SUM : FI_ATOMIC_READ, work);
  if (status == 0) {
    work_ = work;
    return {};
  }
  pool_.give_back(*work);
  return status == -FI_EAGAIN ? Result<void>{} : outcome("an atomic", status);
}

bool Atomics::retire() {
  if (work_ == nullptr || !work_->has_ended) return false;
  const Entry entry = std::move(queue_.front());
  queue_.pop_front();
  std::memcpy(entry.found, work_->buffer + offsetof(Words, found), sizeof *entry.found);
  pool_.give_back(*std::exchange(work_, nullptr));
  entry.done(true);
  return true;
}

}  // namespace mpid::transport::ofi
