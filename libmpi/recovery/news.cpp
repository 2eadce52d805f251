#include "libmpi/recovery/news.hpp"

#include <deque>
#include <new>

#include "libmpi/coll/tags.hpp"
#include "libmpi/comm/failures.hpp"
#include "libmpi/comm/partner.hpp"
#include "libmpi/p2p/engine.hpp"
#include "libmpi/p2p/job.hpp"
#include "libmpi/p2p/losses.hpp"
#include "libmpi/recovery/agreement.hpp"

namespace mpid::recovery {
namespace {

using comm::Purpose;

// Each partitioned request has a context of its own, a little after that of its communicator.
const comm::Communicator* communicator_of(p2p::Context context, Purpose purpose) {
  if (purpose != Purpose::partitioned) return comm::find_by_context(context);
  const comm::Communicator* found = nullptr;
  comm::Communicator::for_each([&](const comm::Communicator& each) {
    if (context - each.context(purpose) <= UINT32_MAX) found = &each;
  });
  return found;
}

// A send to a lost process fails by itself. Nobody knows what a lost member has left half done in a window.
ErrorCode screen(const p2p::Envelope& envelope, p2p::Direction direction) {
  const auto purpose = static_cast<Purpose>(envelope.context & comm::purpose_mask);
  const comm::Communicator* communicator = communicator_of(envelope.context, purpose);
  if (communicator == nullptr)
    return comm::is_known_as_revoked(envelope.context) ? ErrorCode::revoked : ErrorCode::success;
  if (comm::is_revoked(*communicator)) return ErrorCode::revoked;
  if (purpose == Purpose::one_sided)
    return comm::is_damaged(*communicator) ? ErrorCode::proc_failed : ErrorCode::success;
  if (purpose == Purpose::collective) {
    const coll::CollectiveTag tag{envelope.tag};
    const ErrorCode verdict = comm::verdict_on_collective(*communicator, static_cast<int>(tag.form()), tag.number());
    if (verdict != ErrorCode::success || direction == p2p::Direction::out) return verdict;
    const bool is_remote = (envelope.source & comm::remote_source_bit) != 0;
    return comm::verdict_on_source(*communicator, is_remote ? communicator->peers() : communicator->group(),
                                   envelope.source & ~comm::remote_source_bit);
  }
  if (direction == p2p::Direction::out) return ErrorCode::success;
  return comm::verdict_on_source(*communicator, communicator->peers(), envelope.source);
}

// News arrives in the middle of a poll, where no transfer may be touched.
class News final : public p2p::Task {
 public:
  void add(const wire::Frame& frame) {
    if (comm::has_trouble) p2p::engine.matcher.screen = screen;
    frames_.push_back(frame);
    schedule();
  }

 private:
  void run() override try {
    for (; !frames_.empty(); frames_.pop_front()) {
      take_as<wire::Loss>([](const wire::Loss& loss) {
        p2p::take_loss(loss);
        comm::take_losses();
      });
      take_as<wire::Interruption>(comm::take_interruption);
      take_as<wire::Decision>(take_decision);
    }
    if (!comm::has_trouble) return;
    p2p::engine.matcher.screen = screen;
    p2p::screen_transfers();
  } catch (const std::bad_alloc&) {
    p2p::abort_for_memory();
  }

  template <class Message>
  void take_as(const auto& take) const {
    if (frames_.front().kind != Message::kind) return;
    if (const Result<Message> message = wire::decode_fields<Message>(frames_.front().fields)) take(*message);
  }

  std::deque<wire::Frame> frames_;
};

News& news() {
  static News& the_news = *new News;
  return the_news;
}

}  // namespace

void listen_for_news() {
  p2p::engine.launcher->on_news = [](const wire::Frame& frame) { news().add(frame); };
  p2p::engine.settings.on_revocation = [](p2p::Context context) {
    news().add({wire::Kind::interruption, wire::encode_fields(wire::Interruption{context})});
  };
  p2p::engine.on_tick = [](std::int64_t now_ns) {
    if (comm::has_trouble && comm::give_up_overdue(now_ns)) news().schedule();
  };
}

}  // namespace mpid::recovery
