#include "libmpi/coll/shared_memory.hpp"

#include <algorithm>

#include "libmpi/coll/fold.hpp"
#include "libmpi/coll/gpu_buffers.hpp"
#include "libmpi/coll/shared_setup.hpp"
#include "libmpi/coll/shared_slots.hpp"
#include "libmpi/coll/shared_tree.hpp"
#include "libmpi/p2p/processes.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::coll {
namespace {

constexpr std::uint64_t round_bytes = SharedSlots::max_payload_bytes;

bool has_too_many_for_slots(const Team& team) {
  return team.size > (team.crowded ? tuning.shared_coll.max_crowded_ranks : tuning.shared_coll.max_ranks);
}

bool may_yet_set_up(const Placement& placement) {
  return placement.calls_without_shared_memory < tuning.shared_coll.calls_before_setup;
}

// Null if there are none, or none yet.
SharedSlots* slots_for(Schedule& schedule) {
  Placement& placement = schedule.placement();
  if (schedule.form() != Form::blocking || !placement.shares_memory()) return nullptr;
  if (!placement.shared_slots) {
    const Team& team = placement.everyone();
    if (!may_yet_set_up(placement) || team.size == 1 || has_too_many_for_slots(team)) return nullptr;
    placement.shared_slots = find_or_set_up<SharedSlots>(schedule, team);
    if (!placement.shared_slots) return nullptr;
  }
  placement.shared_slots->begin_call(schedule);
  return placement.shared_slots.get();
}

// Long data takes many rounds, and in each every member waits for all others. That does not pay in a crowded team.
SharedSlots* slots_for(Schedule& schedule, bool is_short) {
  return !is_short && schedule.placement().everyone().crowded ? nullptr : slots_for(schedule);
}

// Long data on a GPU goes from device to device, in messages.
bool decline(SharedSlots& slots) {
  slots.decline();
  return false;
}

// Each of two members combines all items itself.
bool allreduce_in_pair(Schedule& schedule, SharedSlots& slots, const Items& items, std::uint64_t bytes) {
  const Reduction& reduction = schedule.reduction();
  const int self = slots.team().self;
  const Count item_bytes = reduction.type->size();
  const Count per_round = bytes <= round_bytes ? items.count : static_cast<Count>(round_bytes) / item_bytes;
  for (Count first = 0; first < items.count; first += per_round) {
    const Count count = std::min(per_round, items.count - first);
    const std::uint64_t piece_bytes = count * item_bytes;
    const std::byte* ours = items.input + (first * item_bytes);
    copy_bytes(slots.next_payload(piece_bytes), ours, piece_bytes);
    if (!slots.exchange(bytes, piece_bytes)) return false;
    const std::byte* theirs = slots.payload_of(1 - self, piece_bytes);
    reduction.kernel(self == 0 ? ours : theirs, self == 0 ? theirs : ours, items.output + (first * item_bytes), count);
  }
  return true;
}

void allreduce_whole(Schedule& schedule, SharedSlots& slots, const Items& items, std::uint64_t bytes) {
  const int members = slots.team().size;
  copy_bytes(slots.next_payload(bytes), items.input, bytes);
  std::byte* spare = spare_for_fold(schedule, members, bytes);
  const auto operand_of = [&](int member) { return slots.payload_of(member, bytes); };
  slots.exchange(bytes, {items.output, bytes}, [&] {
    Fold(schedule.reduction().kernel, members, operand_of, items.count, bytes).into(items.output, spare);
  });
}

// In each round a member posts one segment of its input. Each member reduces one piece of that segment, and writes the
// result over that piece in all payloads. A member picks up the result two rounds later, when it reuses the buffer.
bool allreduce_in_pieces(Schedule& schedule, SharedSlots& slots, const Items& items, std::uint64_t bytes) {
  const Team& team = slots.team();
  const Reduction& reduction = schedule.reduction();
  const std::uint64_t item_bytes = reduction.type->size();
  const std::uint64_t unit = item_bytes * cache_line_bytes;
  const std::uint64_t piece_bytes = std::min(round_bytes / team.size / unit, (bytes / team.size / unit) + 1) * unit;
  const std::uint64_t segment_bytes = piece_bytes * team.size;
  std::byte* spare = spare_for_fold(schedule, team.size, piece_bytes);
  const auto length_at = [&](std::uint64_t start, std::uint64_t most) {
    return start < bytes ? std::min(most, bytes - start) : 0;
  };

  for (std::uint64_t start = 0;; start += segment_bytes) {
    std::byte* segment = slots.next_payload(segment_bytes);
    if (start >= 2 * segment_bytes) {
      const std::uint64_t finished = start - (2 * segment_bytes);
      copy_bytes(items.output + finished, segment, length_at(finished, segment_bytes));
      if (finished + segment_bytes >= bytes) return true;
    }
    if (start < bytes) copy_bytes(segment, items.input + start, length_at(start, segment_bytes));
    if (!slots.exchange(bytes, segment_bytes)) return false;
    const std::uint64_t length = length_at(start + (team.self * piece_bytes), piece_bytes);
    const auto piece_of = [&](int member) {
      return slots.payload_of(member, segment_bytes) + (team.self * piece_bytes);
    };
    Fold(reduction.kernel, team.size, piece_of, static_cast<Count>(length / item_bytes), piece_bytes)
        .into(piece_of(0), spare);
    for (int member = 1; member < team.size; ++member) copy_bytes(piece_of(member), piece_of(0), length);
  }
}

// A Layout may be packed and unpacked only at offsets that are multiples of 64 bytes.
std::uint64_t slice_bytes(int slices) { return round_bytes / slices / cache_line_bytes * cache_line_bytes; }

// Data beyond the end of the block is dropped: copying the member's own block has already raised the error.
void unpack_slice(const Buffer& block, std::uint64_t offset, const std::byte* slice, std::uint64_t bytes) {
  if (offset < block.bytes) block.unpack(offset, {slice, std::min(bytes, block.bytes - offset)});
}

template <class Exchange>
void through_host(Schedule& schedule, const Blocks& out, int out_count, const Blocks& in, const Exchange& exchange) {
  if (!out.first.is_on_gpu() && !in.first.is_on_gpu()) [[likely]]
    return exchange(out, in);
  HostBlocks leaving(schedule, out, out_count);
  HostBlocks arriving(schedule, in, schedule.placement().everyone().size);
  leaving.read();
  exchange(*leaving, *arriving);
  arriving.write_back();
}

[[gnu::always_inline]] inline void allgather_in_slots(Schedule& schedule, SharedSlots& slots, const Buffer& mine,
                                                      const Blocks& all) {
  const Team& team = slots.team();
  schedule.copy(mine, all[team.self]);
  std::uint64_t offset = 0;
  do {
    const std::uint64_t bytes = std::min(round_bytes, mine.bytes - offset);
    mine.pack(offset, {slots.next_payload(bytes), bytes});
    slots.exchange(mine.bytes, bytes);
    for (int member = 0; member < team.size; ++member) {
      if (member != team.self) unpack_slice(all[member], offset, slots.payload_of(member, bytes), bytes);
    }
  } while ((offset += round_bytes) < mine.bytes);
}

// A payload has one slice for each other member, ordered by that member's distance from the writer.
[[gnu::always_inline]] inline void alltoall_in_slots(Schedule& schedule, SharedSlots& slots, const Blocks& out,
                                                     const Blocks& in, std::uint64_t most_bytes) {
  const Team& team = slots.team();
  const std::uint64_t block_bytes = out.first.bytes;
  schedule.copy(out[team.self], in[team.self]);
  std::uint64_t offset = 0;
  do {
    const std::uint64_t bytes = std::min(most_bytes, block_bytes - offset);
    const std::uint64_t payload_bytes = bytes * (team.size - 1);
    std::byte* payload = slots.next_payload(payload_bytes);
    for (int distance = 1; distance < team.size; ++distance) {
      out[team.around(distance)].pack(offset, {payload + ((distance - 1) * bytes), bytes});
    }
    slots.exchange(block_bytes, payload_bytes);
    for (int distance = 1; distance < team.size; ++distance) {
      const int member = team.around(-distance);
      unpack_slice(in[member], offset, slots.payload_of(member, payload_bytes) + ((distance - 1) * bytes), bytes);
    }
  } while ((offset += most_bytes) < block_bytes);
}

}  // namespace

bool barrier_in_shared_memory(Schedule& schedule) {
  SharedSlots* slots = slots_for(schedule);
  if (slots != nullptr) slots->exchange(0, {}, [] {});
  return slots != nullptr;
}

bool broadcast_in_shared_memory(Schedule& schedule, const Buffer& data, int root) {
  // A broadcast to a single rank is just a message.
  const bool pays = data.bytes >= tuning.shared_coll.broadcast_min_bytes && schedule.placement().everyone().size > 2;
  SharedSlots* slots = pays ? slots_for(schedule, false) : nullptr;
  if (slots == nullptr) return false;
  slots->begin_call(schedule, root);
  if (data.is_on_gpu()) return decline(*slots);
  const bool is_root = slots->team().self == root;
  for (std::uint64_t offset = 0; offset < data.bytes; offset += round_bytes) {
    const std::uint64_t bytes = std::min(round_bytes, data.bytes - offset);
    if (is_root) data.pack(offset, {slots->next_payload(bytes), bytes});
    if (!slots->exchange(data.bytes, bytes)) return false;
    if (!is_root) data.unpack(offset, {slots->payload_of(root, bytes), bytes});
  }
  return true;
}

bool allgather_in_shared_memory(Schedule& schedule, const Buffer& mine, const Blocks& all) {
  const bool pays = all.uniform() && mine.bytes <= tuning.shared_coll.max_block_bytes;
  SharedSlots* slots = pays ? slots_for(schedule, mine.bytes <= tuning.shared_coll.short_block_max_bytes) : nullptr;
  if (slots == nullptr) return false;
  through_host(schedule, {.first = mine}, 1, all,
               [&](const Blocks& out, const Blocks& in) { allgather_in_slots(schedule, *slots, out.first, in); });
  return true;
}

bool alltoall_in_shared_memory(Schedule& schedule, const Blocks& out, const Blocks& in) {
  const int members = schedule.placement().everyone().size;
  const std::uint64_t block_bytes = out.first.bytes;
  const bool is_short = block_bytes <= tuning.shared_coll.short_block_max_bytes &&
                        block_bytes * members <= 2 * tuning.shared_coll.short_block_max_bytes;
  const bool pays = out.uniform() && block_bytes <= tuning.shared_coll.max_block_bytes;
  SharedSlots* slots = pays ? slots_for(schedule, is_short) : nullptr;
  if (slots == nullptr) return false;
  through_host(schedule, out, members, in, [&](const Blocks& leaving, const Blocks& arriving) {
    alltoall_in_slots(schedule, *slots, leaving, arriving, is_short ? block_bytes : slice_bytes(members - 1));
  });
  return true;
}

bool allreduce_in_shared_memory(Schedule& schedule, const Items& items) {
  if (schedule.reduction().kernel == nullptr) return false;
  const std::uint64_t bytes = items.count * schedule.reduction().type->size();
  const int members = schedule.placement().everyone().size;
  const bool whole = bytes * members <= tuning.shared_coll.whole_reduction_max_bytes;
  SharedSlots* slots = slots_for(schedule, whole);
  if (slots == nullptr) return false;
  if (schedule.reduction().gpu != nullptr) return decline(*slots);
  if (members == 2) return allreduce_in_pair(schedule, *slots, items, bytes);
  if (!whole) return allreduce_in_pieces(schedule, *slots, items, bytes);
  allreduce_whole(schedule, *slots, items, bytes);
  return true;
}

bool allreduce_in_shared_tree(Schedule& schedule, const Team& team, const Items& items, FunctionRef<void()> at_top) {
  Placement& placement = schedule.placement();
  const Reduction& reduction = schedule.reduction();
  if (schedule.form() != Form::blocking || team.size == 1 || team.crowded) return false;
  if (items.count != 0 &&
      (reduction.kernel == nullptr || items.count * reduction.type->size() > Count{SharedTree::max_bytes})) {
    return false;
  }
  if (!placement.shared_tree) {
    const bool applies = placement.hierarchical() ? p2p::shares_memory(team[team.around(1)].process)
                                                  : placement.shares_memory() && has_too_many_for_slots(team);
    if (!applies || !may_yet_set_up(placement)) return false;
    placement.shared_tree = find_or_set_up<SharedTree>(schedule, team);
    if (!placement.shared_tree) return false;
  }
  placement.shared_tree->begin_call(schedule);
  placement.shared_tree->allreduce(schedule, team, items, at_top);
  return true;
}

}  // namespace mpid::coll
