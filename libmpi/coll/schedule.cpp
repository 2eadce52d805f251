#include "libmpi/coll/schedule.hpp"

#include <algorithm>
#include <array>

#include "libmpi/comm/partner.hpp"
#include "libmpi/support/tuning.hpp"
#include "libmpi/transport/streaming_copy.hpp"

namespace mpid::coll {
namespace {

constinit std::array<Schedule*, 8> spare_schedules{};
constinit std::size_t spare_count = 0;

static_assert(CollectiveTag::number_bits == comm::collective_number_bits);

}  // namespace

Schedule::Pointer Schedule::make(comm::Communicator& communicator, Form form) {
  Placement& placement = Placement::of(communicator);
  Pointer schedule{spare_count > 0 ? spare_schedules[--spare_count] : new Schedule};
  schedule->communicator_ = &communicator;
  schedule->placement_ = &placement;
  schedule->form_ = form;
  return schedule;
}

void Schedule::Recycle::operator()(Schedule* schedule) const {
  // Memory ran out in the middle of a round. Its transfers cannot be withdrawn, so the schedule has to stay.
  if (schedule->sends_.used + schedule->receives_.used != 0) return;
  if (spare_count == spare_schedules.size()) {
    delete schedule;
    return;
  }
  schedule->full_messages_ = false;
  schedule->has_given_up_ = false;
  schedule->has_deferred_receive_ = false;
  schedule->watcher_ = nullptr;
  schedule->reduction_.op = nullptr;
  schedule->last_copy_.reset();
  schedule->steps_.clear();
  schedule->kept_.clear();
  schedule->error_.reset();
  schedule->scratch_.clear();
  spare_schedules[spare_count++] = schedule;
}

Team Schedule::part_of(const Team& team, int size, int self, FunctionRef<int(int)> member_at) {
  int* ranks = scratch_.take_array<int>(size);
  for (int member = 0; member < size; ++member) ranks[member] = team[member_at(member)].rank;
  return {.group = team.group, .ranks = ranks, .size = size, .self = self, .on_one_node = team.on_one_node};
}

void Schedule::send(Partner to, const Buffer& data) {
  if (form_ != Form::blocking) return steps_.push_back({.kind = Step::Kind::send, .partner = to, .from = data});
  start_send(to, data);
}

void Schedule::receive(Partner from, const Buffer& into) {
  if (form_ != Form::blocking) return steps_.push_back({.kind = Step::Kind::receive, .partner = from, .to = into});
  if (std::exchange(has_deferred_receive_, false)) start_receive(deferred_from_, deferred_into_);
  if (into.is_on_gpu()) return start_receive(from, into);  // only a request has the cause of an error
  has_deferred_receive_ = true;
  deferred_from_ = from;
  deferred_into_ = into;
}

void Schedule::await() {
  if (form_ != Form::blocking) return steps_.push_back({.kind = Step::Kind::await});
  if (std::exchange(has_deferred_receive_, false)) {
    const p2p::Status status =
        p2p::receive_and_wait(deferred_into_, envelope(deferred_from_.rank, deferred_from_.remote));
    check_size(status, deferred_into_.bytes);
  }
  if (sends_.used + receives_.used != 0) {
    if (!round_done()) p2p::wait_until([this] { return round_done(); }, [this](p2p::Needs& needs) { explain(needs); });
    end_round();
  }
  if (has_given_up_ && error_) [[unlikely]]
    throw MpiError{*error_};
}

ErrorCode Schedule::verdict() const {
  return comm::verdict_on_collective(*communicator_, static_cast<int>(form_), CollectiveTag{tag_}.number());
}

void Schedule::fail_for(ErrorCode interruption) {
  if (interruption == ErrorCode::success) return;
  give_up(interruption);
  await();
}

// It takes no further step, for that would pass on data that is not there. The others wait until they hear of it.
void Schedule::give_up(ErrorCode interruption) {
  if (std::exchange(has_given_up_, true)) return;
  error_.emplace(interruption, p2p::cause_of_interruption(interruption));
  comm::CollectiveNumbers first = placement_->next_numbers();
  first[static_cast<int>(form_)] = CollectiveTag{tag_}.number();
  comm::break_collectives(*communicator_, first);
}

void Schedule::copy(const Buffer& from, const Buffer& to) {
  if (form_ != Form::blocking) return steps_.push_back({.kind = Step::Kind::copy, .from = from, .to = to});
  copy_now(from, to);
}

void Schedule::combine(const Operands& operands) {
  if (form_ != Form::blocking) return steps_.push_back({.kind = Step::Kind::combine, .operands = operands});
  combine_now(operands);
}

void Schedule::rewind(p2p::Task& watcher) {
  watcher_ = &watcher;
  next_step_ = 0;
  error_.reset();
  has_given_up_ = false;
  if (comm::has_trouble && verdict() != ErrorCode::success) give_up(verdict());
}

bool Schedule::advance() {
  for (; next_step_ < steps_.size() && !has_given_up_; ++next_step_) {
    const Step& step = steps_[next_step_];
    switch (step.kind) {
      case Step::Kind::send:
        start_send(step.partner, step.from);
        break;
      case Step::Kind::receive:
        start_receive(step.partner, step.to);
        break;
      case Step::Kind::await:
        if (!round_done()) return false;
        end_round();
        break;
      case Step::Kind::copy:
        copy_now(step.from, step.to);
        break;
      case Step::Kind::combine:
        combine_now(step.operands);
        break;
    }
  }
  return true;
}

bool Schedule::calls_program() const { return reduction_.op != nullptr && reduction_.op->is_user_defined(); }

void Schedule::explain(p2p::Needs& needs) const {
  for (std::size_t index = 0; index < receives_.used; ++index) receives_.transfers[index]->explain(needs);
  for (std::size_t index = 0; index < sends_.used; ++index) sends_.transfers[index]->explain(needs);
}

template <class Transfer>
Transfer& Schedule::Round<Transfer>::add(p2p::Task* watcher) {
  if (used == transfers.size()) transfers.push_back(std::make_unique<Transfer>());
  Transfer& transfer = *transfers[used++];
  transfer.watcher = watcher;
  return transfer;
}

template <class Transfer>
bool Schedule::Round<Transfer>::done() {
  while (finished < used && transfers[finished]->done()) ++finished;
  return finished == used;
}

p2p::Envelope Schedule::envelope(int rank, bool remote) const {
  return {.context = communicator_->context(comm::Purpose::collective),
          .source = remote ? rank | comm::remote_source_bit : rank,
          .tag = tag_};
}

void Schedule::start_send(Partner to, const Buffer& data) {
  const p2p::Envelope ours = envelope(communicator_->rank(), to.remote);
  if (!p2p::try_send(data, to.process, ours)) sends_.add(watcher_).send(data, to.process, ours);
}

void Schedule::start_receive(Partner from, const Buffer& into) {
  SizedReceive& receive = receives_.add(watcher_);
  receive.expected_bytes = into.bytes;
  receive.receive(into, envelope(from.rank, from.remote));
}

void Schedule::copy_now(const Buffer& from, const Buffer& to) {
  if (from.bytes > to.bytes) {
    check_size({.source = communicator_->rank(), .bytes = to.bytes, .error = ErrorCode::truncate}, to.bytes);
  }
  if (from.base == to.base && from.layout == to.layout) return;
  const std::uint64_t bytes = std::min(from.bytes, to.bytes);
  if (from.is_on_gpu() || to.is_on_gpu()) return attempt([&] { copy_stream(from, to, bytes); });
  const bool past_cache =
      bytes >= tuning.local_coll.uncached_copy_min_bytes && from.layout == nullptr && to.layout == nullptr;
  past_cache ? transport::copy_past_cache(to.base, {from.base, bytes}) : copy_stream(from, to, bytes);
}

void Schedule::combine_now(const Operands& operands) {
  if (reduction_.kernel != nullptr && reduction_.gpu == nullptr) {
    return reduction_.kernel(operands.left, operands.right, operands.out, operands.count);
  }
  if (operands.count == 0) return;
  const auto apply = [&] {
    reduction_.op->apply(operands.left, operands.right, operands.out, operands.count, *reduction_.type);
  };
  reduction_.gpu != nullptr ? attempt(apply) : apply();
}

void Schedule::attempt(FunctionRef<void()> work) try { work(); } catch (const MpiError& error) {
  if (!error_) error_ = error;
}

void Schedule::end_round() {
  for (std::size_t index = 0; index < receives_.used; ++index) {
    const SizedReceive& receive = *receives_.transfers[index];
    if (receive.status.error == ErrorCode::other && !error_) error_ = receive.error();
    check_size(receive.status, receive.expected_bytes);
  }
  for (std::size_t index = 0; index < sends_.used; ++index) {
    const p2p::Send& send = *sends_.transfers[index];
    if (is_interruption(send.status.error)) give_up(send.status.error);
    if (send.status.error != ErrorCode::success && !error_) error_ = send.error();
  }
  sends_.used = sends_.finished = 0;
  receives_.used = receives_.finished = 0;
}

void Schedule::check_size(const p2p::Status& status, std::uint64_t expected_bytes) {
  const bool too_long = status.error != ErrorCode::success;
  const bool too_short = full_messages_ && status.bytes < expected_bytes;
  if (!too_long && !too_short) [[likely]]
    return;
  if (is_interruption(status.error)) give_up(status.error);
  if (error_) return;
  if (status.error == ErrorCode::other) return void(error_.emplace(status.error, p2p::cause_of_spoiled_data));
  error_.emplace(too_long ? status.error : ErrorCode::other,
                 fmt::format("the counts and datatypes do not match: rank {} sent {} than the {} bytes expected here",
                             status.source & ~comm::remote_source_bit, too_long ? "more" : "less", expected_bytes));
}

}  // namespace mpid::coll
