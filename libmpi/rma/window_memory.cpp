#include "libmpi/rma/window_memory.hpp"

#include <unistd.h>

#include <algorithm>

#include "libmpi/coll/collectives.hpp"
#include "libmpi/p2p/losses.hpp"
#include "libmpi/p2p/processes.hpp"
#include "libmpi/support/mailbox.hpp"
#include "libmpi/support/memcheck.hpp"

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

// A window that has lost a member is freed without a barrier, so only its owner may touch its memory.
bool allows_copies() { return !p2p::outlives_losses(); }

bool may_need_device(const comm::Communicator& communicator) {
  if (!allows_copies()) return false;
  for (int rank = 0; p2p::device_memory() != nullptr && rank < communicator.size(); ++rank) {
    if (!p2p::shares_memory(communicator.peer(rank))) return true;
  }
  return false;
}

NearRanks near_ranks_in(const comm::Communicator& communicator) {
  int first = communicator.rank();
  int end = first + 1;
  while (first > 0 && p2p::shares_memory(communicator.peer(first - 1))) --first;
  while (end < communicator.size() && p2p::shares_memory(communicator.peer(end))) ++end;
  return {first, end - first};
}

}  // namespace

struct WindowMemory::Offer {
  Count bytes;
  Count displacement_unit;
  std::int32_t may_leave_gaps;
  std::int32_t has_device;
  SharedFile::Address file;
  std::uint64_t base;  // only of a created window
};

WindowMemory::WindowMemory(comm::Communicator& communicator, const WindowShape& shape)
    : communicator_(communicator),
      dynamic_(shape.flavor == WindowFlavor::dynamic),
      near_(near_ranks_in(communicator)),
      parts_(near_),
      shapes_{{communicator.size(), 0, 1}} {
  UpdateLock::own_mark = p2p::own_process() + 1;
  if (shape.flavor == WindowFlavor::allocate || shape.flavor == WindowFlavor::shared) {
    allocate(shape);
  } else {
    if (!dynamic_) open_to_kernel(exchange(shape, {}));
    parts_[communicator.rank()].base = static_cast<std::byte*>(shape.base);
    parts_[communicator.rank()].locks = &unshared_locks_;
    neighbours_ = {communicator.rank()};
  }
  if (ranks_with_devices_ > 1) open_to_devices();
  if (ranks_with_devices_ > 1) open_gates();
}

Part WindowMemory::distant_part(int rank) const {
  const Run& run = *std::ranges::upper_bound(shapes_, rank, {}, &Run::end);
  return {.bytes = run.bytes,
          .displacement_unit = run.displacement_unit,
          .remote = device_addresses_.empty() ? transport::RemoteAddress{} : device_addresses_[rank]};
}

void WindowMemory::reset_parts() {
  parts_.for_each([this](int rank, Part& part) { part = distant_part(rank); });
  neighbours_.clear();
}

void WindowMemory::open_to_kernel(const std::vector<Offer>& offers) {
  const Offer& own = offers[communicator_.rank()];
  if (own.base != 0) mark_as_written(reinterpret_cast<const std::byte*>(own.base), own.bytes);
  for (int rank = 0; rank < communicator_.size(); ++rank) {
    if (!p2p::shares_memory(communicator_.peer(rank))) continue;
    (parts_[rank] = distant_part(rank)).remote = {allows_copies() ? offers[rank].base : 0};
  }
}

// A part that cannot be pinned is reached through its owner's server, as all are without a device.
void WindowMemory::open_to_devices() {
  transport::RemoteMemory* device = p2p::device_memory();
  if (device != nullptr && own().bytes <= max_pinned_part_bytes) {
    exposed_ = device->expose({own().base, static_cast<std::size_t>(own().bytes)},
                              transport::RemoteMemory::Rights::read_and_write);
  }
  std::vector<transport::RemoteAddress> addresses = coll::allgather(communicator_, exposed_.start);
  if (device == nullptr) return;
  device_addresses_ = std::move(addresses);
  parts_.for_each([this](int rank, Part& part) {
    if (!p2p::shares_memory(communicator_.peer(rank))) part.remote = device_addresses_[rank];
  });
}

// A part that only its owner's server reaches gains nothing from a lock that the device takes.
void WindowMemory::open_gates() {
  transport::RemoteMemory* device = p2p::device_memory();
  const bool has_atomics = device != nullptr && device->has_atomics();
  if (has_atomics && exposed_.start) {
    exposed_gates_ = device->expose(std::as_bytes(std::span{&own().locks->gates, 1}),
                                    transport::RemoteMemory::Rights::read_and_write);
  }
  std::vector<transport::RemoteAddress> addresses = coll::allgather(communicator_, exposed_gates_.start);
  has_gates_ = std::ranges::any_of(addresses, &transport::RemoteAddress::operator bool);
  if (!has_atomics || !has_gates_) return;
  gate_addresses_ = std::move(addresses);
  parts_.for_each([this](int rank, const Part& /*part*/) {
    if (p2p::shares_memory(communicator_.peer(rank))) gate_addresses_[rank] = {};
  });
}

std::vector<WindowMemory::Offer> WindowMemory::exchange(const WindowShape& shape, const SharedFile::Address& file) {
  std::vector<Offer> offers = coll::allgather(
      communicator_, Offer{shape.bytes, shape.displacement_unit, shape.may_leave_gaps ? 1 : 0,
                           may_need_device(communicator_) ? 1 : 0, file, reinterpret_cast<std::uintptr_t>(shape.base)});
  shapes_.clear();
  for (int rank = 0; rank < communicator_.size(); ++rank) {
    const Offer& offer = offers[rank];
    if (rank == 0 || offer.bytes != shapes_.back().bytes || offer.displacement_unit != shapes_.back().displacement_unit)
      shapes_.push_back({0, offer.bytes, offer.displacement_unit});
    shapes_.back().end = rank + 1;
    ranks_with_devices_ += offer.has_device;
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
  reset_parts();

  std::vector<std::uint64_t> starts{whole_pages(ranks.size() * sizeof(PartLocks))};
  for (const int rank : ranks) {
    const auto bytes = static_cast<std::uint64_t>(distant_part(rank).bytes);
    if (bytes > max_part_bytes || starts.back() > max_part_bytes) return false;
    starts.push_back(starts.back() + (contiguous ? bytes : whole_pages(bytes)));
  }
  mapping_ = file != nullptr ? Mapping(*file, starts.back()) : Mapping(starts.back());
  if (mapping_.start() == nullptr) return false;

  for (std::size_t index = 0; index < ranks.size(); ++index) {
    Part& part = parts_[ranks[index]] = distant_part(ranks[index]);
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
  if (has_gates_) locks.gates.epochs.enter(kind);
  const auto is_granted = [&] {
    return locks.epochs.is_granted(ticket, kind) && (!has_gates_ || locks.gates.epochs.admits(kind));
  };
  if (!is_granted()) await_turn(rank, is_granted);
}

void WindowMemory::update_inside_gate(int rank, const Access& access) {
  PartLocks& locks = *parts_[rank].locks;
  Gate& gate = locks.gates.updates;
  gate.enter(LockKind::exclusive);
  const auto is_admitted = [&] { return gate.admits(LockKind::exclusive); };
  if (!is_admitted()) await_turn(rank, is_admitted);
  update_atomically(access, locks.updates);
  gate.leave(LockKind::exclusive);
}

void WindowMemory::await_turn(int rank, FunctionRef<bool()> has_come) {
  PartLocks& locks = *parts_[rank].locks;
  ++own().locks->owner_waits;
  ++locks.waiting_neighbours;
  const p2p::Need lock{
      .kind = p2p::Need::Kind::lock, .context = communicator_.context(comm::Purpose::one_sided), .rank = rank};
  p2p::wait_until([&] { return has_come() || is_damaged(); }, [&](p2p::Needs& needs) { needs.list.push_back(lock); });
  --locks.waiting_neighbours;
  --own().locks->owner_waits;
  require_undamaged();
}

bool WindowMemory::shows_damage() const {
  const auto is_torn = [this](int rank) { return parts_.find(rank)->locks->updates.has_dead_holder(); };
  return comm::is_damaged(communicator_) ||
         (UpdateLock::has_met_dead_holder && std::ranges::any_of(neighbours_, is_torn));
}

bool WindowMemory::release(int rank, LockKind kind) {
  PartLocks& locks = *parts_[rank].locks;
  locks.epochs.release(kind);
  if (has_gates_) locks.gates.epochs.leave(kind);
  if (locks.waiting_neighbours != 0) wake_neighbours();
  return locks.waiting_origins != 0;
}

void WindowMemory::wake_neighbours() {
  for (const int neighbour : neighbours_) {
    if (neighbour != communicator_.rank() && parts_[neighbour].locks->owner_waits != 0) {
      p2p::wake_process(communicator_.peer(neighbour));
    }
  }
}

}  // namespace mpid::rma
