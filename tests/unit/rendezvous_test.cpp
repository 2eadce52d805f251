#include "libmpi/p2p/rendezvous_receiver.hpp"
#include "libmpi/p2p/rendezvous_sender.hpp"
#include "tests/unit/catch.hpp"
#include "tests/unit/memory_network.hpp"

namespace mpid::p2p {
namespace {

using Kinds = std::vector<FrameKind>;
using Copier = FakeMemory::Copier;
using enum FrameKind;

// The first process has offered a long message.
struct Offered : TestPair {
  explicit Offered(std::optional<Copier> copier = {}, std::uint64_t room_bytes = 2000)
      : TestPair(100, 1 << 20, copier), into(room_bytes) {
    first.send(send, buffer_of(sent));
    CHECK(deliver_to_second() == (copier ? Kinds{source, offer} : Kinds{offer}));
  }

  void match() { second.receive(receive, buffer_of(into)); }
  void check_arrival() {
    CHECK((send.done() && receive.done() && !send.status.cancelled));
    CHECK(into == Bytes{sent.begin(), sent.begin() + std::ssize(into)});
    CHECK(memory.pinned_regions() == 0);
  }

  Bytes sent = pattern(2000);
  Bytes into;
  Send send;
  Receive receive;
};

template <class Frame>
void check_refused(TestProcess& process, const Frame& frame) {
  CHECK_THROWS_AS(process.peer.begin(encode(frame)), BadFrame);
}

}  // namespace

TEST_CASE("data follows the accept in frames of a bounded size") {
  const SavedTuning saved;
  tuning.rendezvous.max_data_frame_bytes = 1024;
  Offered pair;
  pair.settle();
  CHECK(!pair.send.done());
  pair.match();
  CHECK(pair.deliver_to_first() == Kinds{accept});
  CHECK(pair.deliver_to_second() == Kinds{data, data});
  pair.check_arrival();
}

TEST_CASE("over a slow route data comes with its offer while the allowance lasts, and the send waits for the match") {
  TestPair pair{100};
  pair.first.context.settings.allowance_bytes = 3000;
  const Bytes sent = pattern(2000);
  Bytes into(2000);
  Send sends[3];
  Receive receive;
  pair.first.send(sends[0], buffer_of(sent));
  pair.first.send(sends[1], buffer_of(sent), {.tag = 1});
  CHECK(pair.deliver_to_second() == Kinds{offer_with_data, offer});
  CHECK(pair.deliver_to_first().empty());
  CHECK(!sends[0].done());

  pair.second.receive(receive, buffer_of(into));
  CHECK((receive.done() && into == sent));
  CHECK(pair.deliver_to_first() == Kinds{fetched});
  CHECK(sends[0].done());
  pair.first.send(sends[2], buffer_of(sent));
  CHECK(pair.deliver_to_second() == Kinds{offer_with_data});
}

TEST_CASE("only what fits a receive is sent, and the receive reports the truncation") {
  Offered pair{{}, GENERATE(0U, 70U)};
  pair.match();
  pair.settle();
  pair.check_arrival();
  CHECK(pair.receive.status.error == ErrorCode::truncate);
  CHECK(pair.send.status.error == ErrorCode::success);
}

TEST_CASE("a synchronous send waits for its receive, however short it is") {
  TestPair pair{100};
  Send send;
  Receive receive;
  pair.first.send(send, {}, {}, SendMode::synchronous);
  pair.settle();
  CHECK(!pair.second.context.reserve.may_lend(1 << 20));
  CHECK(!send.done());
  pair.second.receive(receive, {});
  pair.settle();
  CHECK((send.done() && receive.done()));
}

TEST_CASE("processors copy half each, and whatever one cannot copy travels in frames") {
  const bool read_fails = GENERATE(false, true);
  const bool write_fails = GENERATE(false, true);
  Offered pair{Copier::processor};
  pair.memory.fails = [&] { return read_fails; };
  pair.match();
  pair.memory.fails = [&] { return write_fails; };
  CHECK(pair.deliver_to_first() == Kinds{accept_part, accept});
  Kinds expected{write_fails ? data : placed};
  if (read_fails) expected.push_back(data);
  CHECK(pair.deliver_to_second() == expected);
  pair.check_arrival();
}

TEST_CASE("a receiver that has made an offer of its own reads everything") {
  Offered pair{Copier::processor};
  Send other_way;
  pair.second.send(other_way, buffer_of(pair.sent));
  pair.match();
  CHECK(pair.deliver_to_first() == Kinds{source, offer, fetched});
  pair.check_arrival();
}

TEST_CASE("so much data that it would flush the cache travels in frames") {
  const SavedTuning saved;
  tuning.rendezvous.min_streamed_bytes = 2000;
  Offered pair{Copier::processor};
  pair.match();
  CHECK(pair.deliver_to_first() == Kinds{accept});
  pair.settle();
  pair.check_arrival();
}

TEST_CASE("a device reads everything in the background, and the region is pinned until then") {
  Offered pair{Copier::device};
  pair.match();
  CHECK((!pair.receive.done() && pair.memory.pinned_regions() == 1));
  CHECK(pair.memory.finish_copy());
  CHECK(pair.deliver_to_first() == Kinds{fetched});
  pair.check_arrival();
}

TEST_CASE("a receive is not done while its sender still waits for the answer to leave") {
  Offered pair{Copier::device};
  pair.second.channel.room = 0;
  pair.match();
  CHECK(pair.memory.finish_copy());
  CHECK(!pair.receive.done());
  pair.settle();
  pair.check_arrival();
}

TEST_CASE("an offer can be cancelled until a receive has matched it") {
  Offered pair{Copier::device};
  pair.send.cancel();
  SECTION("in time") {
    pair.settle();
    CHECK((pair.send.done() && pair.send.status.cancelled));
    CHECK((pair.second.peer.is_idle() && pair.memory.pinned_regions() == 0));
  }
  SECTION("too late") {
    pair.match();
    pair.settle();
    pair.check_arrival();
  }
}

TEST_CASE("cancelling a finished send leaves alone the send that has taken over its id") {
  Offered pair;
  pair.match();
  pair.settle();
  Send next;
  pair.first.send(next, buffer_of(pair.sent));
  pair.send.cancel();
  CHECK(pair.deliver_to_second() == Kinds{offer});
}

TEST_CASE("an answer that does not fit its offer is refused") {
  Offered pair;
  check_refused(pair.first, frame::Accept{2000, 1});
  check_refused(pair.first, frame::Accept{2001, 0});
  check_refused(pair.first, frame::AcceptPart{64, 0});
  check_refused(pair.first, frame::Fetched{0});
  check_refused(pair.first, frame::Retracted{0, 1});
  CHECK(!pair.send.done());
}

TEST_CASE("data that no receive has asked for is refused") {
  Offered pair;
  SECTION("before the match") { check_refused(pair.second, frame::Data{64, 0}); }
  SECTION("after the match") {
    pair.match();
    check_refused(pair.second, frame::Placed{{64, 0}});
    check_refused(pair.second, frame::Data{2001, 0});
  }
  SECTION("as an eager message past the limit") { check_refused(pair.second, frame::Eager{101}); }
}

}  // namespace mpid::p2p
