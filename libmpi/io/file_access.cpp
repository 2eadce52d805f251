// A file's pointers, and the calls that move data.
#include <utility>

#include "libmpi/coll/collectives.hpp"
#include "libmpi/io/agreement.hpp"
#include "libmpi/io/file.hpp"
#include "libmpi/io/independent.hpp"

namespace mpid {

Count File::sought(Count offset, Whence whence, Count current) const {
  Count origin = 0;
  if (whence == Whence::current) origin = current;
  if (whence == Whence::end) origin = view_.etypes_before(size());
  Count target = 0;
  if (__builtin_add_overflow(origin, offset, &target) || target < 0) {
    fail(ErrorCode::arg, "{} from position {} is no position in the view", offset, origin);
  }
  return target;
}

void File::seek(Count offset, Whence whence) {
  require_random_access();
  pointer_ = sought(offset, whence, pointer_);
}

void File::seek_shared(Count offset, Whence whence) {
  require_random_access();
  require_same(idle_communicator(), offset, "the offset");  // and all earlier accesses are over
  agree_on(*communicator_, [&] {
    if (leads()) shared_pointer_->set(sought(offset, whence, shared_position()));
  });
}

Count File::position() const {
  require_random_access();
  return pointer_;
}

Count File::byte_offset(Count offset) const { return view_.offset_at(view_.positions(offset, 0).begin); }

Access File::prepare(Direction direction, const Start& start, UserData data) const {
  if (direction == Direction::read && !mode_.read) fail(ErrorCode::access, "{} was opened with MPI_MODE_WRONLY", name_);
  if (direction == Direction::write && !mode_.write) {
    fail(ErrorCode::read_only, "{} was opened with MPI_MODE_RDONLY", name_);
  }
  if (start.kind == Start::Kind::given || start.kind == Start::Kind::own_pointer) require_random_access();
  return {direction, std::move(data), view_};
}

Count File::claim_in_rank_order(Count etypes) {
  const std::vector<Count> wanted = allgather(idle_communicator(), etypes);
  Count total = 0;
  Count before = 0;
  for (int rank = 0; rank < communicator_->size(); ++rank) {
    if (rank == communicator_->rank()) before = total;
    total += wanted[rank];
  }
  Count first = leads() ? shared_pointer_->fetch_add(total) : 0;
  broadcast(*communicator_, bytes_of(first), 0);
  return first + before;
}

ByteRange File::claim(const Start& start, const Access& access) {
  Count offset = start.offset;
  if (start.kind == Start::Kind::own_pointer) offset = pointer_;
  if (start.kind == Start::Kind::shared_pointer) offset = shared_pointer_->fetch_add(access.etypes());
  if (start.kind == Start::Kind::in_rank_order) offset = claim_in_rank_order(access.etypes());
  const ByteRange positions = view_.positions(offset, access.bytes());
  if (start.kind == Start::Kind::own_pointer) pointer_ += access.etypes();
  return positions;
}

Status File::move_alone(const Access& access, ByteRange positions) const {
  std::optional<RangeLock> lock;
  if (atomic_ && access.bytes() != 0) lock.emplace(storage_, view_.offsets_around(positions), access.direction());
  const Count moved = transfer_alone(storage_, view_, access, positions);
  lock.reset();
  return {.bytes = static_cast<std::uint64_t>(access.finish(moved))};
}

Status File::transfer(Direction direction, const Start& start, UserData data) {
  const Access access = prepare(direction, start, std::move(data));
  return move_alone(access, claim(start, access));
}

Ref<Request> File::start_together(Direction direction, const Start& start, UserData data) {
  require_no_split();
  Access access = prepare(direction, start, std::move(data));
  const ByteRange positions = claim(start, access);
  // Ordered accesses have one view and follow each other, so they never interleave.
  const bool alone =
      atomic_ || !buffering_.enabled() || communicator_->size() == 1 || start.kind == Start::Kind::in_rank_order;
  return alone ? finished_request(move_alone(access, positions)) : two_phase_.start(std::move(access), positions);
}

void File::begin_split(Direction direction, const Start& start, UserData data) {
  split_ = Split{direction, start.kind, start_together(direction, start, std::move(data))};
}

Ref<Request> File::end_split(Direction direction, Start::Kind kind) {
  if (!split_ || split_->direction != direction || split_->kind != kind) {
    fail(ErrorCode::io, "no split collective access of this kind has begun on the file");
  }
  Ref<Request> request = std::move(split_->request);
  split_.reset();
  return request;
}

Ref<Request> finished_request(const Status& status) {
  Ref<Request> request = make_ref<Request>();
  request->status = status;
  request->complete();
  return request;
}

}  // namespace mpid
