#include "libmpi/io/two_phase.hpp"

#include <algorithm>
#include <new>
#include <optional>
#include <utility>

#include "libmpi/coll/collectives.hpp"
#include "libmpi/io/agreement.hpp"
#include "libmpi/io/independent.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::io {
namespace {

constexpr Count page_bytes = 4096;

struct FileRange {
  ByteRange offsets;
  Count bytes = 0;
  std::int32_t has_short_runs = 0;
  std::int32_t ascending = 1;
};

FileRange file_range_of(const View& view, ByteRange positions, Count long_run_bytes) {
  if (positions.bytes() == 0) return {};
  const ByteRange offsets = view.offsets_around(positions);
  const bool one_run = offsets.bytes() == positions.bytes();
  return {.offsets = offsets,
          .bytes = positions.bytes(),
          .has_short_runs = !one_run && view.typical_run_bytes() < long_run_bytes ? 1 : 0,
          .ascending = view.ascending() ? 1 : 0};
}

// The offsets to gather, if gathering pays. In a sparse range few runs would merge, and most rounds would be empty. If
// many processes read the same bytes, an aggregator would have to hold a copy for each.
std::optional<ByteRange> range_to_gather(std::vector<FileRange>& file_ranges) {
  std::erase_if(file_ranges, [](const FileRange& file_range) { return file_range.bytes == 0; });
  if (file_ranges.empty()) return std::nullopt;
  std::sort(file_ranges.begin(), file_ranges.end(),
            [](const FileRange& a, const FileRange& b) { return a.offsets.begin < b.offsets.begin; });
  ByteRange range{file_ranges[0].offsets.begin, file_ranges[0].offsets.begin};
  Count total = 0;
  bool interleaved = false;
  bool short_runs = false;
  for (const FileRange& file_range : file_ranges) {
    if (file_range.ascending == 0) return std::nullopt;
    interleaved = interleaved || file_range.offsets.begin < range.end;
    short_runs = short_runs || file_range.has_short_runs != 0;
    range.end = std::max(range.end, file_range.offsets.end);
    total += file_range.bytes;
  }
  const bool sparse = total < range.bytes() / tuning.two_phase.max_sparseness;
  const bool overlapping = total / tuning.two_phase.max_overlap > range.bytes();
  if (!interleaved || !short_runs || sparse || overlapping) return std::nullopt;
  return range;
}

}  // namespace

// Each step starts some collectives and names the step that follows when they are done.
class TwoPhaseQueue::Transfer final : public p2p::Request, public p2p::Task {
 public:
  Transfer(TwoPhaseQueue& queue, Access access, ByteRange positions)
      : queue_(queue), access_(std::move(access)), positions_(positions), rest_(positions) {}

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

  void exchange_file_ranges() {
    file_range_ = file_range_of(queue_.view_, positions_, queue_.buffering_.long_run_bytes());
    file_ranges_.resize(queue_.communicator_.size());
    await(coll::start_allgather(queue_.communicator_, bytes_of(file_range_), file_ranges_.data()), &Transfer::decide);
  }

  void decide() {
    const std::optional<ByteRange> range = range_to_gather(file_ranges_);
    if (!range) return succeed(transfer_independently(queue_.storage_, queue_.view_, access_, positions_));
    if (!access_.writes()) {
      outcome_.attempt([&] { rest_.end = queue_.view_.position_at(queue_.storage_.size(), rest_); });
    }
    offsets_left_ = {range->begin - (range->begin % page_bytes), range->end};
    const Count even_share = (offsets_left_.bytes() / std::ssize(queue_.buffering_.aggregators())) + page_bytes;
    chunk_bytes_ = std::min(even_share - (even_share % page_bytes), queue_.buffering_.buffer_bytes());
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
    staged_ = access_.stage(part_, queue_.staging_);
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
    access_.deliver(part_.begin, staged_);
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
  Step next_ = &Transfer::exchange_file_ranges;
  std::vector<Ref<p2p::Request>> awaited_;

  FileRange file_range_;
  std::vector<FileRange> file_ranges_;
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
