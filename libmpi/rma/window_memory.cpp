#include "libmpi/rma/window_memory.hpp"

#include <unistd.h>

#include <algorithm>

#include "libmpi/coll/collectives.hpp"
#include "libmpi/p2p/processes.hpp"
#include "libmpi/support/mailbox.hpp"

namespace mpid::rma {
namespace {

// More than any machine can map, and too little for a sum of them to overflow.
constexpr std::uint64_t max_part_bytes = std::uint64_t{1} << 48;

// Pinning touches every page, and a larger part may well be meant to stay sparse.
constexpr Count max_pinned_part_bytes = Count{1} << 30;

std::uint64_t whole_pages(std::uint64_t bytes) {
  const auto page = static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
  return (bytes + page - 1) / page * page;
}

bool may_need_device(const comm::Communicator& communicator) {
  for (int rank = 0; p2p::device_memory() != nullptr && rank < communicator.size(); ++rank) {
    if (!p2p::shares_memory(communicator.peer(rank))) return true;
  }
  return false;
}

}  // namespace

struct WindowMemory::Offer {
  Count bytes;
  Count displacement_unit;
  std::int32_t may_leave_gaps;
  std::int32_t has_device;
  SharedFile::Address file;
};

WindowMemory::WindowMemory(comm::Communicator& communicator, const WindowShape& shape)
    : communicator_(communicator), dynamic_(shape.flavor == WindowFlavor::dynamic), parts_(communicator.size()) {
  if (shape.flavor == WindowFlavor::allocate || shape.flavor == WindowFlavor::shared) {
    allocate(shape);
  } else {
    if (!dynamic_) exchange(shape, {});
    parts_[communicator.rank()].base = static_cast<std::byte*>(shape.base);
    parts_[communicator.rank()].locks = &unshared_locks_;
    neighbours_ = {communicator.rank()};
  }
  if (ranks_with_devices_ > 1) open_to_devices();
}

// A part that cannot be pinned is reached through its owner's server, as all are without a device.
void WindowMemory::open_to_devices() {
  transport::RemoteMemory* device = p2p::device_memory();
  if (device != nullptr && own().bytes <= max_pinned_part_bytes) {
    exposed_ = device->expose({own().base, static_cast<std::size_t>(own().bytes)},
                              transport::RemoteMemory::Rights::read_and_write);
  }
  const std::vector<transport::RemoteAddress> addresses = coll::allgather(communicator_, exposed_.start);
  for (std::size_t rank = 0; device != nullptr && rank < parts_.size(); ++rank) parts_[rank].remote = addresses[rank];
}

std::vector<WindowMemory::Offer> WindowMemory::exchange(const WindowShape& shape, const SharedFile::Address& file) {
  std::vector<Offer> offers =
      coll::allgather(communicator_, Offer{shape.bytes, shape.displacement_unit, shape.may_leave_gaps ? 1 : 0,
                                           may_need_device(communicator_) ? 1 : 0, file});
  for (std::size_t rank = 0; rank < offers.size(); ++rank) {
    parts_[rank] = {.bytes = offers[rank].bytes, .displacement_unit = offers[rank].displacement_unit};
    ranks_with_devices_ += offers[rank].has_device;
  }
  return offers;
}

void WindowMemory::allocate(const WindowShape& shape) {
  const bool must_share = shape.flavor == WindowFlavor::shared;
  std::vector<int> sharers;
  for (int rank = 0; rank < communicator_.size(); ++rank) {
    if (must_share || p2p::shares_memory(communicator_.peer(rank))) sharers.push_back(rank);
  }
  const bool alone = sharers.size() == 1;
  const bool first = sharers.front() == communicator_.rank();
  SharedFile file = first && !alone ? SharedFile::create() : SharedFile();
  const std::vector<Offer> offers = exchange(shape, file.address());
  if (!first) file = SharedFile::open(offers[sharers.front()].file);

  const auto wants_no_gaps = [](const Offer& offer) { return offer.may_leave_gaps == 0; };
  const bool contiguous = must_share && std::any_of(offers.begin(), offers.end(), wants_no_gaps);
  const auto on_all = [&](bool success) {
    return coll::allreduce(communicator_, success ? 1 : 0, coll::Combine::minimum) == 1;
  };
  const auto map_on_all = [&] { return on_all(map(sharers, alone ? nullptr : &file, contiguous)); };
  if (map_on_all()) return;
  pass_by_mail(file, offers[sharers.front()].file, [&](MailboxName own) {
    const std::vector<MailboxName> all = coll::allgather(communicator_, own);
    std::vector<MailboxName> served;
    for (std::size_t index = 1; first && index < sharers.size(); ++index) served.push_back(all[sharers[index]]);
    return served;
  });
  if (map_on_all()) return;
  if (must_share && !on_all(alone || file.descriptor() >= 0)) {
    fail(ErrorCode::rma_shared, "the ranks cannot share memory: they must be on one node");
  }
  if (must_share || !on_all(map({communicator_.rank()}, nullptr, false))) {
    fail(ErrorCode::no_mem, "a rank cannot get the memory for the window, of which this one asked for {} bytes",
         shape.bytes);
  }
}

// The locks of all these ranks come first, and then their parts.
bool WindowMemory::map(const std::vector<int>& ranks, const SharedFile* file, bool contiguous) {
  for (Part& part : parts_) part = {.bytes = part.bytes, .displacement_unit = part.displacement_unit};
  neighbours_.clear();

  std::vector<std::uint64_t> starts{whole_pages(ranks.size() * sizeof(PartLocks))};
  for (const int rank : ranks) {
    const auto bytes = static_cast<std::uint64_t>(parts_[rank].bytes);
    if (bytes > max_part_bytes || starts.back() > max_part_bytes) return false;
    starts.push_back(starts.back() + (contiguous ? bytes : whole_pages(bytes)));
  }
  mapping_ = file != nullptr ? Mapping(*file, starts.back()) : Mapping(starts.back());
  if (mapping_.start() == nullptr) return false;

  for (std::size_t index = 0; index < ranks.size(); ++index) {
    Part& part = parts_[ranks[index]];
    if (contiguous || part.bytes != 0) part.base = mapping_.start() + starts[index];
    // Without the transport's shared memory we could not wake a rank that waits for a lock.
    if (!p2p::shares_memory(communicator_.peer(ranks[index]))) continue;
    part.locks = reinterpret_cast<PartLocks*>(mapping_.start()) + index;
    neighbours_.push_back(ranks[index]);
  }
  return true;
}

void WindowMemory::acquire(int rank, LockKind kind) {
  PartLocks& locks = *parts_[rank].locks;
  const EpochLock::Ticket ticket = locks.epochs.request(kind);
  if (locks.epochs.is_granted(ticket, kind)) return;
  ++own().locks->owner_waits;
  ++locks.waiting_neighbours;
  const p2p::Need lock{
      .kind = p2p::Need::Kind::lock, .context = communicator_.context(comm::Purpose::one_sided), .rank = rank};
  p2p::wait_until([&] { return locks.epochs.is_granted(ticket, kind); },
                  [&](p2p::Needs& needs) { needs.list.push_back(lock); });
  --locks.waiting_neighbours;
  --own().locks->owner_waits;
}

bool WindowMemory::release(int rank, LockKind kind) {
  PartLocks& locks = *parts_[rank].locks;
  locks.epochs.release(kind);
  if (locks.waiting_neighbours != 0) {
    for (const int neighbour : neighbours_) {
      if (neighbour != communicator_.rank() && parts_[neighbour].locks->owner_waits != 0) {
        p2p::wake_process(communicator_.peer(neighbour));
      }
    }
  }
  return locks.waiting_origins != 0;
}

}  // namespace mpid::rma
