#include "libmpi/transport/shm/kernel_memory.hpp"

#include <sys/uio.h>

#include "libmpi/support/random.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::transport {
namespace {

// The kernel moves less than 2 GiB in one call.
bool copy(decltype(::process_vm_readv) call, pid_t pid, const Buffer& local, std::uint64_t address) {
  MPID_ASSERT(local.layout == nullptr);
  for (std::size_t done = 0; done < local.bytes;) {
    const iovec here{local.base + done, local.bytes - done};
    const iovec there{reinterpret_cast<void*>(address + done), local.bytes - done};
    const ssize_t count = call(pid, &here, 1, &there, 1, 0);
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

}  // namespace

KernelMemory::KernelMemory(const Segment& segment)
    : RemoteMemory(Copier::processor, TransportKind::shm, tuning.shm.min_kernel_copy_bytes),
      segment_(segment),
      access_(segment.local_size()) {}

void KernelMemory::publish_mark() {
  fill_randomly(mark_);
  Area& area = segment_.area(segment_.own_local_rank());
  area.mark = mark_;
  area.mark_address = reinterpret_cast<std::uintptr_t>(&mark_);
}

pid_t KernelMemory::pid_of(ProcessIndex process) const {
  return static_cast<pid_t>(segment_.doorbell(*segment_.local_rank_of(process)).pid);
}

// Reading the mark also proves that the pid names that rank, which it does not across pid namespaces.
bool KernelMemory::reaches(ProcessIndex process) {
  const LocalRank local_rank = *segment_.local_rank_of(process);
  Access& access = access_[local_rank];
  if (access == Access::unknown) {
    const Area& area = segment_.area(local_rank);
    std::uint64_t mark = 0;
    const bool found = copy(::process_vm_readv, pid_of(process), bytes_of(mark), area.mark_address);
    access = found && mark == area.mark ? Access::granted : Access::denied;
  }
  return access == Access::granted;
}

Region KernelMemory::expose(std::span<const std::byte> memory, Rights /*rights*/) {
  return {{reinterpret_cast<std::uintptr_t>(memory.data())}};
}

// Its pid may soon be another's.
bool KernelMemory::has_exited(ProcessIndex process) const {
  return segment_.doorbell(*segment_.local_rank_of(process)).has_left.load(std::memory_order_relaxed) != 0;
}

void KernelMemory::read(ProcessIndex process, const Buffer& into, RemoteAddress from, Done done) {
  done(!has_exited(process) && copy(::process_vm_readv, pid_of(process), into, from.address));
}

void KernelMemory::write(ProcessIndex process, const Buffer& from, RemoteAddress to, Done done) {
  done(!has_exited(process) && copy(::process_vm_writev, pid_of(process), from, to.address));
}

bool KernelMemory::is_waiting(ProcessIndex process) const {
  return segment_.vitals(*segment_.local_rank_of(process)).waiting_threads.load(std::memory_order_relaxed) != 0;
}

// The kernel copies with `rep movsb`.
bool KernelMemory::is_slow_between(const std::byte* into, RemoteAddress from) const {
  const std::uint64_t distance = (reinterpret_cast<std::uintptr_t>(into) - from.address) % 4096;
  return distance != 0 && distance < tuning.copying.slow_string_move_distance;
}

}  // namespace mpid::transport
