#include "libmpi/transport/shm/remote_memory.hpp"

#include <sys/uio.h>

#include "libmpi/support/random.hpp"
#include "libmpi/support/vendor.hpp"

namespace mpid::transport {
namespace {

std::uint64_t own_mark = 0;

// The kernel moves less than 2 GiB in one call.
bool copy(decltype(::process_vm_readv) call, pid_t pid, const std::byte* local, std::uint64_t address,
          std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const iovec here{const_cast<std::byte*>(local) + done, bytes - done};
    const iovec there{reinterpret_cast<void*>(address + done), bytes - done};
    const ssize_t count = call(pid, &here, 1, &there, 1, 0);
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

}  // namespace

bool kernel_copies_well(const std::byte* to, std::uint64_t from_address) {
  const std::uint64_t distance = (reinterpret_cast<std::uintptr_t>(to) - from_address) % 4096;
  return !is_amd() || distance == 0 || distance >= 32;
}

void RemoteMemory::offer_ours(const Segment& segment) {
  fill_randomly(own_mark);
  Area& area = segment.area(segment.own_local_rank());
  area.mark = own_mark;
  area.mark_address = reinterpret_cast<std::uintptr_t>(&own_mark);
}

// The mark also proves that the pid means that rank to us, which it does not across pid namespaces.
bool RemoteMemory::is_reachable() {
  if (access_ == Access::unknown) {
    const Area& area = segment_.area(local_rank_);
    std::uint64_t mark = 0;
    const bool found = read(std::as_writable_bytes(std::span{&mark, 1}), area.mark_address) && mark == area.mark;
    access_ = found ? Access::granted : Access::denied;
  }
  return access_ == Access::granted;
}

bool RemoteMemory::read(std::span<std::byte> into, std::uint64_t address) {
  return copy(::process_vm_readv, static_cast<pid_t>(segment_.doorbell(local_rank_).pid), into.data(), address,
              into.size());
}

bool RemoteMemory::write(std::span<const std::byte> from, std::uint64_t address) {
  return copy(::process_vm_writev, static_cast<pid_t>(segment_.doorbell(local_rank_).pid), from.data(), address,
              from.size());
}

}  // namespace mpid::transport
