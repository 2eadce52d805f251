#include "libmpi/io/two_phase.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include "libmpi/coll/collectives.hpp"
#include "libmpi/io/agreement.hpp"
#include "libmpi/io/independent.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::io {
namespace {

// What the processes access, in a form that two allreduces combine. One that accesses nothing leaves it as it is.
struct Summary {
  struct {
    Count negated_begin = -INT64_MAX;
    Count end = 0;
    Count has_short_runs = 0;
    Count descends = 0;
  } largest;
  struct {
    Count processes = 0;
    Count bytes = 0;
    Count spanned_bytes = 0;  // from each one's first offset to its last
  } sum;

  ByteRange range() const { return {-largest.negated_begin, largest.end}; }
};

std::span<std::int64_t> numbers_in(auto& part) {
  return {reinterpret_cast<std::int64_t*>(&part), sizeof part / sizeof(Count)};
}

Summary summary_of(const View& view, ByteRange positions, Count long_run_bytes, int processes) {
  if (positions.bytes() == 0) return {};
  const ByteRange offsets = view.offsets_around(positions);
  const bool has_short_runs = offsets.bytes() != positions.bytes() && view.typical_run_bytes() < long_run_bytes;
  const Count most = INT64_MAX / processes;  // so that no sum overflows
  return {{-offsets.begin, offsets.end, has_short_runs ? 1 : 0, view.ascending() ? 0 : 1},
          {1, std::min(positions.bytes(), most), std::min(offsets.bytes(), most)}};
}

// In a sparse range few runs would merge, and most rounds would be empty. If many processes read the same bytes, an
// aggregator would have to hold a copy for each.
bool gathering_pays(const Summary& all, const CollectiveBuffering& buffering, Direction direction) {
  if (all.sum.processes == 0 || all.largest.descends != 0) return false;
  const Count range_bytes = all.range().bytes();
  if (all.sum.bytes < range_bytes / tuning.two_phase.max_sparseness) return false;
  if (all.sum.bytes / tuning.two_phase.max_overlap > range_bytes) return false;
  const bool interleaved = all.sum.spanned_bytes > range_bytes;
  // Writers of neighbouring records would take a file server's lock of their stripe from each other.
  const bool share_stripes = direction == Direction::write && buffering.is_remote() &&
                             all.sum.processes > std::ssize(buffering.aggregators()) &&
                             all.sum.bytes / all.sum.processes < buffering.long_run_bytes();
  return (interleaved && all.largest.has_short_runs != 0) || share_stripes;
}

}  // namespace

// Each step starts some collectives and names the step that follows when they are done.
class TwoPhaseQueue::Transfer final : public p2p::Request, public p2p::Task {
 public:
  Transfer(TwoPhaseQueue& queue, Access access, ByteRange positions)
      : queue_(queue), access_(std::move(access)), positions_(positions), rest_(positions) {
    calls_program = access_.is_converted() && !access_.writes();
  }

 private:
  using Step = void (Transfer::*)();

  void run() override {
    if (done()) return;
    const Ref<Transfer> alive = *this;
    try {
      while (!done() && std::all_of(awaited_.begin(), awaited_.end(), [](const auto& each) { return each->done(); })) {
        for (const Ref<p2p::Request>& each : awaited_) each->throw_if_failed();
        awaited_.clear();
        (this->*next_)();
      }
    } catch (const MpiError& error) {
      complete_with_error(error.code, error.cause);
    } catch (const std::bad_alloc&) {
      complete_with_error(ErrorCode::no_mem, "out of memory");
    }
    if (done()) leave_queue();
  }

  void leave_queue() {
    for (Ref<p2p::Request>& abandoned : std::exchange(awaited_, {})) {
      abandoned->watcher = nullptr;
      p2p::release_when_done(std::move(abandoned));
    }
    queue_.transfers_.pop_front();
    if (!queue_.transfers_.empty()) queue_.transfers_.front()->schedule();
  }

  void await(Ref<p2p::Request> request, Step next) {
    if (!request->done()) request->watcher = this;
    awaited_.push_back(std::move(request));
    next_ = next;
  }

  void summarize() {
    comm::Communicator& communicator = queue_.communicator_;
    summary_ = summary_of(queue_.view_, positions_, queue_.buffering_.long_run_bytes(), communicator.size());
    await(coll::start_allreduce(communicator, numbers_in(summary_.largest), coll::Combine::maximum), &Transfer::decide);
    await(coll::start_allreduce(communicator, numbers_in(summary_.sum), coll::Combine::sum), &Transfer::decide);
  }

  void decide() {
    const CollectiveBuffering& buffering = queue_.buffering_;
    if (!gathering_pays(summary_, buffering, access_.direction())) {
      return succeed(transfer_independently(queue_.storage_, queue_.view_, access_, positions_));
    }
    if (!access_.writes()) {
      outcome_.attempt([&] { rest_.end = queue_.view_.position_at(queue_.storage_.size(), rest_); });
    }
    offsets_left_ = summary_.range();
    offsets_left_.begin -= offsets_left_.begin % buffering.alignment_bytes();
    chunk_bytes_ = buffering.chunk_bytes_for(offsets_left_.bytes());
    next_ = &Transfer::begin_round;
  }

  void begin_round() {
    if (offsets_left_.bytes() == 0) {
      vote_ = outcome_.vote(queue_.communicator_.rank());
      return await(coll::start_allreduce(queue_.communicator_, {&vote_, 1}, coll::Combine::maximum),
                   &Transfer::conclude);
    }
    const std::span<const int> aggregators = queue_.buffering_.aggregators();
    const Count end = queue_.round_.plan(queue_.view_, rest_, offsets_left_.begin, chunk_bytes_, aggregators);
    part_ = {rest_.begin - positions_.begin, end - positions_.begin};
    rest_.begin = end;
    offsets_left_.begin += std::min(offsets_left_.bytes(), chunk_bytes_ * std::ssize(aggregators));
    await(queue_.round_.start_shares(), &Transfer::ask);
  }

  void ask() {
    // After an error of its GPU a rank must still take part, and its part of the file is not defined.
    if (!attempt([&] { staged_ = access_.stage(part_, queue_.staging_); })) {
      staged_ = queue_.staging_.take(part_.bytes());
      std::ranges::fill(staged_, std::byte{});
    }
    queue_.round_.set_data(staged_);
    await(queue_.round_.start_vectors(), &Transfer::read);
    if (access_.writes()) await(queue_.round_.start_data(Direction::write), &Transfer::write);
  }

  void write() {
    outcome_.attempt([&] { queue_.round_.write_chunk(queue_.storage_); });
    next_ = &Transfer::begin_round;
  }

  void read() {
    outcome_.attempt([&] { queue_.round_.read_chunk(queue_.storage_); });
    await(queue_.round_.start_data(Direction::read), &Transfer::deliver);
  }

  void deliver() {
    attempt([&] { access_.deliver(part_.begin, staged_); });
    next_ = &Transfer::begin_round;
  }

  void conclude() {
    outcome_.throw_if_failed(vote_);
    succeed(rest_.end - positions_.begin);
  }

  void succeed(Count moved) {
    status.bytes = access_.finish(moved);
    complete();
  }

  TwoPhaseQueue& queue_;
  Access access_;
  const ByteRange positions_;
  Step next_ = &Transfer::summarize;
  std::vector<Ref<p2p::Request>> awaited_;

  Summary summary_;
  Count chunk_bytes_ = 0;
  ByteRange offsets_left_;
  ByteRange rest_;  // the positions that no round has taken
  ByteRange part_;  // of the access's stream, in this round
  std::span<std::byte> staged_;
  Outcome outcome_;
  std::int64_t vote_ = 0;
};

TwoPhaseQueue::TwoPhaseQueue(comm::Communicator& communicator, const Storage& storage, const View& view,
                             const CollectiveBuffering& buffering)
    : communicator_(communicator), storage_(storage), view_(view), buffering_(buffering), round_(communicator) {}

TwoPhaseQueue::~TwoPhaseQueue() = default;

Ref<p2p::Request> TwoPhaseQueue::start(Access access, ByteRange positions) {
  Ref<Transfer> transfer = make_ref<Transfer>(*this, std::move(access), positions);
  transfers_.push_back(transfer);
  if (transfers_.size() == 1) transfer->schedule();
  return transfer;
}

void TwoPhaseQueue::drain() const {
  if (!transfers_.empty()) p2p::wait_until([this] { return transfers_.empty(); });
}

}  // namespace mpid::io
