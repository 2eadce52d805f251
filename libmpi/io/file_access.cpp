// A file's pointers, and the calls that move data.
#include <new>
#include <utility>

#include "libmpi/coll/collectives.hpp"
#include "libmpi/io/agreement.hpp"
#include "libmpi/io/file.hpp"
#include "libmpi/io/independent.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::io {
namespace {

// For a non-blocking call whose work took place at once.
Ref<p2p::Request> finished_request(const p2p::Status& status) {
  Ref<p2p::Request> request = make_ref<p2p::Request>();
  request->status = status;
  request->complete();
  return request;
}

}  // namespace

// One process's access that is left to progress, and so to the helper thread if the program computes.
class File::DeferredAccess final : public p2p::Request, p2p::Task {
 public:
  DeferredAccess(File& file, Access access, ByteRange positions)
      : file_(file), access_(std::move(access)), positions_(positions) {
    ++file.deferred_accesses_;
    schedule();
  }

 private:
  void run() override {
    try {
      status = file_.access_independently(access_, positions_);
      complete();
    } catch (const MpiError& error) {
      complete_with_error(error.code, error.cause);
    } catch (const std::bad_alloc&) {
      complete_with_error(ErrorCode::no_mem, "out of memory");
    }
    --file_.deferred_accesses_;
  }

  File& file_;
  Access access_;
  ByteRange positions_;
};

// `current` and the result are positions.
Count File::seek_target(Count offset, Whence whence, Count current) const {
  Count origin = 0;
  if (whence == Whence::current) origin = current / view_.etype_bytes();
  if (whence == Whence::end) origin = view_.etypes_before(size());
  Count target = 0;
  if (__builtin_add_overflow(origin, offset, &target) || target < 0) {
    fail(ErrorCode::arg, "{} from position {} is no position in the view", offset, origin);
  }
  return view_.position_of(target);
}

void File::seek(Count offset, FunctionRef<Whence()> whence) {
  require_random_access();
  pointer_is_set_.establish([&] { pointer_ = seek_target(offset, whence(), pointer_); });
}

void File::seek_shared(Count offset, FunctionRef<Whence()> whence) {
  shared_pointer_is_set_.establish([&] {
    require_random_access();
    require_same(idle_communicator(), offset, "the offset");  // also waits for all earlier accesses
    agree_on(*communicator_, [&] {
      const Whence origin = whence();
      if (is_rank_zero()) shared_pointer_->set(seek_target(offset, origin, shared_pointer_->fetch_add(0)));
    });
  });
}

Count File::position() const {
  require_random_access();
  return pointer_ / view_.etype_bytes();
}

Count File::byte_offset(Count offset) const { return view_.offset_at(view_.position_of(offset)); }

Access File::prepare(Direction direction, const Start& start, UserData data) const {
  if (direction == Direction::read && !mode_.read) fail(ErrorCode::access, "{} was opened with MPI_MODE_WRONLY", name_);
  if (direction == Direction::write && !mode_.write) {
    fail(ErrorCode::read_only, "{} was opened with MPI_MODE_RDONLY", name_);
  }
  if (start.kind == Start::Kind::given || start.kind == Start::Kind::individual_pointer) require_random_access();
  view_is_set_.require();
  if (start.kind == Start::Kind::individual_pointer) pointer_is_set_.require();
  if (start.kind == Start::Kind::shared_pointer || start.kind == Start::Kind::in_rank_order)
    shared_pointer_is_set_.require();
  Access access{direction, std::move(data), view_};
  if (mode_.whole_etypes && access.bytes() % view_.etype_bytes() != 0) {
    fail(ErrorCode::type, "{} bytes are not a whole number of the view's etypes of {}", access.bytes(),
         view_.etype_bytes());
  }
  return access;
}

Count File::claim_in_rank_order(Count bytes) {
  const std::vector<Count> wanted = coll::allgather(idle_communicator(), bytes);
  Count total = 0;
  Count before = 0;
  for (int rank = 0; rank < communicator_->size(); ++rank) {
    if (rank == communicator_->rank()) before = total;
    total += wanted[rank];
  }
  Count first = is_rank_zero() ? shared_pointer_->fetch_add(total) : 0;
  coll::broadcast(*communicator_, bytes_of(first), 0);
  return first + before;
}

ByteRange File::claim(const Start& start, const Access& access) {
  Count first = pointer_;
  if (start.kind == Start::Kind::given) first = view_.position_of(start.offset);
  if (start.kind == Start::Kind::shared_pointer) first = shared_pointer_->fetch_add(access.bytes());
  if (start.kind == Start::Kind::in_rank_order) first = claim_in_rank_order(access.bytes());
  const ByteRange positions = view_.positions(first, access.bytes());
  if (start.kind == Start::Kind::individual_pointer) pointer_ = positions.end;
  return positions;
}

p2p::Status File::access_independently(const Access& access, ByteRange positions) const {
  std::optional<RangeLock> lock;
  if (atomic_ && access.bytes() != 0) lock.emplace(storage_, view_.offsets_around(positions), access.direction());
  const Count moved = transfer_independently(storage_, view_, access, positions);
  lock.reset();
  return {.bytes = static_cast<std::uint64_t>(access.finish(moved))};
}

p2p::Status File::transfer(Direction direction, const Start& start, UserData data) {
  await_deferred_accesses();
  const Access access = prepare(direction, start, std::move(data));
  return access_independently(access, claim(start, access));
}

// In atomic mode a later non-blocking call of this process must see the access, so it is not put off.
Ref<p2p::Request> File::start_transfer(Direction direction, const Start& start, UserData data) {
  Access access = prepare(direction, start, std::move(data));
  const ByteRange positions = claim(start, access);
  if (atomic_ || access.is_converted() || access.bytes() < tuning.io.min_background_bytes) {
    return finished_request(access_independently(access, positions));
  }
  return make_ref<DeferredAccess>(*this, std::move(access), positions);
}

// Ordered accesses share one view and follow each other in the file, so they never interleave and are not gathered.
bool File::uses_two_phase(const Start& start) const {
  return !atomic_ && buffering_.enabled() && communicator_->size() > 1 && start.kind != Start::Kind::in_rank_order;
}

// A process whose own access is refused still takes part, or the others would match this collective with its next one.
void File::take_part_without_data(Direction direction, const Start& start) {
  if (start.kind == Start::Kind::in_rank_order) claim_in_rank_order(0);
  if (uses_two_phase(start))
    two_phase_.start({direction, {.type = datatype::predefined_type(datatype::TypeId::byte)}, view_}, {});
}

Ref<p2p::Request> File::start_collective(Direction direction, const Start& start, FunctionRef<UserData()> data) {
  require_no_split();
  await_deferred_accesses();
  const bool in_rank_order = start.kind == Start::Kind::in_rank_order;
  std::optional<Access> access;
  ByteRange positions;
  try {
    access = prepare(direction, start, data());
    if (!in_rank_order) positions = claim(start, *access);
  } catch (const MpiError&) {
    take_part_without_data(direction, start);
    throw;
  }
  if (in_rank_order) positions = claim(start, *access);
  return uses_two_phase(start) ? two_phase_.start(std::move(*access), positions)
                               : finished_request(access_independently(*access, positions));
}

void File::begin_split(Direction direction, const Start& start, FunctionRef<UserData()> data) {
  split_ = Split{direction, start.kind, start_collective(direction, start, data)};
  split_->request->go_on_in_background();
}

Ref<p2p::Request> File::end_split(Direction direction, Start::Kind kind) {
  if (!split_ || split_->direction != direction || split_->kind != kind) {
    fail(ErrorCode::io, "no split collective access of this kind has begun on the file");
  }
  Ref<p2p::Request> request = std::move(split_->request);
  split_.reset();
  return request;
}

}  // namespace mpid::io
