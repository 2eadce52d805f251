#include "libmpi/transport/verbs/copies.hpp"

#include <algorithm>

#include "libmpi/support/memcheck.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::transport::verbs {

bool Copies::is_worth_registering(const Buffer& local) {
  return local.layout == nullptr && local.bytes >= tuning.device.min_registered_bytes;
}

void Copies::start(Order order, Rail rail) {
  const auto added = copies_.insert(copies_.end(), {std::move(order), rail});
  if (waiting_ == copies_.end()) waiting_ = added;
  post_waiting();
}

bool Copies::advance() {
  bool moved = post_waiting();
  while (copies_.begin() != waiting_ && has_ended(copies_.front())) {
    const RemoteMemory::Done done = std::move(copies_.front().done);
    copies_.pop_front();
    done(true);
    moved = true;
  }
  return moved;
}

// Work that has failed is retired too.
bool Copies::has_ended(const Copy& copy) const {
  for (std::size_t rail = 0; rail < max_rails; ++rail) {
    if (copy.last_work[rail] == 0) continue;
    if (lanes_[rail]->stage != Lane::Stage::ready || lanes_[rail]->pair.retired() < copy.last_work[rail]) return false;
  }
  return true;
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
void Copies::begin(Copy& copy) {
  const bool is_read = copy.kind == Kind::read;
  const Buffer& local = copy.local;
  copy.most_piece_bytes = piece_bytes;
  if (!is_worth_registering(local)) return;
  copy.registration =
      registrar_.register_memory({local.base, local.bytes}, is_read ? Use::own_device_writes : Use::own_device_reads);
  if (is_read) mark_as_written(local.base, local.bytes);
  if (!copy.registration) return;

  const auto is_ready = [](const std::unique_ptr<Lane>& lane) { return has_stage(lane, Lane::Stage::ready); };
  const std::uint64_t lanes = is_read ? std::max<std::ptrdiff_t>(std::ranges::count_if(lanes_, is_ready), 1) : 1;
  const std::uint64_t share = (local.bytes + lanes * piece_bytes - 1) / (lanes * piece_bytes) * piece_bytes;
  copy.most_piece_bytes = std::min<std::uint64_t>(share, tuning.device.max_work_request_bytes);
}

bool Copies::post_piece(Copy& copy) {
  if (copy.most_piece_bytes == 0) begin(copy);
  Lane& lane = *lanes_[copy.next_rail];
  const std::uint32_t most = std::min(copy.most_piece_bytes, lane.device.port_limits.max_msg_sz);
  const Piece piece{&copy.local, copy.posted_bytes,
                    static_cast<std::uint32_t>(std::min<std::uint64_t>(most, copy.local.bytes - copy.posted_bytes))};
  const RemoteAddress remote = copy.remote + piece.offset;
  const bool is_posted = copy.kind == Kind::read    ? lane.pair.read(piece, copy.registration, remote)
                         : copy.kind == Kind::write ? lane.pair.write(piece, copy.registration, remote)
                                                    : lane.pair.apply(copy.atomic, piece, remote);
  if (!is_posted) return false;
  copy.posted_bytes += piece.bytes;
  copy.last_work[copy.next_rail] = lane.pair.posted();
  for (std::size_t step = 0; copy.kind == Kind::read && copy.registration && step < max_rails; ++step) {
    copy.next_rail = (copy.next_rail + 1) % max_rails;
    if (has_stage(lanes_[copy.next_rail], Lane::Stage::ready)) break;
  }
  return true;
}

}  // namespace mpid::transport::verbs
