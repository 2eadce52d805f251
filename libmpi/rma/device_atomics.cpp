#include "libmpi/rma/device_atomics.hpp"

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "libmpi/p2p/processes.hpp"

namespace mpid::rma {
namespace {

using transport::Atomic;
using transport::RemoteAddress;

constexpr std::uint64_t word_bytes = sizeof(std::uint64_t);

std::uint64_t word_of(const Buffer& data, std::size_t index) {
  std::array<std::uint64_t, 2> words{};
  data.pack(0, std::as_writable_bytes(std::span{words}).first(data.bytes));
  return words[index];
}

// What a device can do: fetch one aligned 64-bit integer, and add to it or swap it.
std::optional<Atomic> atomic_for(const Access& access, RemoteAddress word) {
  const bool is_word = access.target.bytes == word_bytes && access.target.layout == nullptr;
  if (!is_word || word.address % word_bytes != 0) return std::nullopt;
  if (access.kind == Access::Kind::compare_and_swap)
    return Atomic{Atomic::Kind::compare_and_swap, word_of(access.origin, 0), word_of(access.origin, 1)};
  if (access.kind != Access::Kind::get_accumulate || access.element == nullptr) return std::nullopt;
  const datatype::Scalar scalar = access.element->predefined()->scalar;
  if (scalar != datatype::Scalar::int64 && scalar != datatype::Scalar::uint64) return std::nullopt;
  if (access.op->id() == op::OpId::no_op) return Atomic{Atomic::Kind::load};
  if (access.op->id() == op::OpId::sum) return Atomic{Atomic::Kind::add, word_of(access.origin, 0)};
  return std::nullopt;
}

}  // namespace

bool DeviceAtomics::lock(int rank, LockKind kind) {
  if (!memory_.gates_of(rank)) return false;
  locks_[rank] = {kind};
  return true;
}

bool DeviceAtomics::unlock(int rank) {
  before_flush(rank);
  const auto held = locks_.extract(rank);
  if (!held) return false;
  client_.ask_to_confirm(rank);
  client_.await(rank);
  leave(rank, memory_.gates_of(rank) + offsetof(Gates, epochs), held.mapped().kind);
  return true;
}

bool DeviceAtomics::try_access(int rank, const Access& access, RemoteAddress part) {
  const RemoteAddress gates = memory_.gates_of(rank);
  if (!gates) return false;
  const RemoteAddress word = part + reinterpret_cast<std::uintptr_t>(access.target.base);
  const std::optional<Atomic> atomic = has_updated_ ? std::nullopt : atomic_for(access, word);
  take_due_lock(rank, atomic || Client::suits_device(access));
  // It must pass neither our earlier accumulates nor a lock that is still to be granted.
  if (!atomic || !client_.is_settled(rank) || !reaches(rank)) return false;

  has_updated_ = true;
  const RemoteAddress gate = gates + offsetof(Gates, updates);
  if (!enter(rank, gate, LockKind::shared)) return false;
  Step update{word, *atomic};
  leave(rank, gate, LockKind::shared, &update);
  access.result.unpack(0, std::as_bytes(std::span{&update.found, 1}));
  return true;
}

void DeviceAtomics::before_flush(int rank) {
  has_updated_ = false;
  take_due_lock(rank, true);
}

void DeviceAtomics::before_flush_of_all() {
  has_updated_ = false;
  std::vector<int> ranks;
  for (const auto& [rank, lock] : locks_) {
    if (lock.stage != Lock::Stage::held) ranks.push_back(rank);
  }
  for (const int rank : ranks) take_due_lock(rank, true);
}

bool DeviceAtomics::reaches(int rank) const {
  return p2p::device_memory()->reaches_with_atomics(communicator_.peer(rank));
}

// Afterwards the device holds the lock, or a command has asked for it.
void DeviceAtomics::take_due_lock(int rank, bool by_device) {
  const auto is_at = [&](Lock::Stage stage) {
    const auto found = locks_.find(rank);
    return found != locks_.end() && found->second.stage == stage;
  };
  const auto is_left_alone = [&] { return !is_at(Lock::Stage::being_taken); };  // by other threads
  if (!is_left_alone()) p2p::wait_until(is_left_alone, p2p::open_ended);
  if (!is_at(Lock::Stage::due)) return;

  Lock& lock = locks_[rank];
  lock.stage = Lock::Stage::being_taken;
  if (by_device && reaches(rank) && enter(rank, memory_.gates_of(rank) + offsetof(Gates, epochs), lock.kind)) {
    lock.stage = Lock::Stage::held;
  } else {
    client_.command(rank, Command::lock, lock.kind);
    locks_.erase(rank);
  }
}

bool DeviceAtomics::enter(int rank, RemoteAddress gate, LockKind kind) {
  Step count_in{gate + offsetof(Gate, devices), {Atomic::Kind::add, one_holder(kind)}};
  Step look{gate + offsetof(Gate, processors), {Atomic::Kind::load}};
  run(rank, std::array{&count_in, &look});
  if (!conflicts(count_in.found, kind) && !conflicts(look.found, kind)) return true;
  leave(rank, gate, kind);
  return false;
}

void DeviceAtomics::leave(int rank, RemoteAddress gate, LockKind kind, Step* last_inside) {
  Step count_out{gate + offsetof(Gate, devices), {Atomic::Kind::add, -one_holder(kind)}};
  Step look{gate + offsetof(Gate, processors), {Atomic::Kind::load}};
  const std::array steps{last_inside, &count_out, &look};
  run(rank, std::span{steps}.subspan(last_inside != nullptr ? 0 : 1));
  if (conflicts(look.found, kind)) client_.command(rank, Command::retry_locks);
}

void DeviceAtomics::run(int rank, std::span<Step* const> steps) const {
  std::size_t left = steps.size();
  for (Step* step : steps) {
    p2p::device_memory()->apply(communicator_.peer(rank), step->atomic, step->word, step->found, [&](bool succeeded) {
      MPID_ASSERT(succeeded);  // or the fabric would have ended the job
      --left;
    });
  }
  p2p::wait_until([&] { return left == 0; }, p2p::open_ended);
}

}  // namespace mpid::rma
