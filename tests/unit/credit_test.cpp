#include "libmpi/p2p/credit.hpp"

#include "libmpi/support/clock.hpp"
#include "tests/unit/catch.hpp"
#include "tests/unit/memory_network.hpp"

namespace mpid::p2p {
namespace {

using Kinds = std::vector<FrameKind>;

constexpr std::uint64_t message_bytes = 100;
constexpr std::uint64_t cost = Credit::cost_of(message_bytes);

// The first process has credit for two messages, and has sent `count`. The second has received none.
struct Flood : TestPair {
  explicit Flood(std::size_t count) : TestPair(message_bytes, 2 * cost), sends(count) {
    for (Send& send : sends) first.send(send, buffer_of(data));
    settle();
  }

  std::size_t complete_sends() const { return std::ranges::count_if(sends, &Send::done); }
  bool lend(std::uint64_t limit_bytes = 1 << 20) {
    return second.context.reserve.lend(limit_bytes, now_ns += second_ns);
  }
  void receive_one() {
    Bytes into(message_bytes);
    Receive receive;
    second.receive(receive, buffer_of(into));
    settle();
    CHECK((receive.done() && into == data));
  }

  Bytes data = pattern(message_bytes);
  std::deque<Send> sends;
  std::int64_t now_ns = 0;
};

}  // namespace

TEST_CASE("credit covers messages up to the eager limit until it is spent") {
  Credit credit{2 * cost, message_bytes};
  CHECK(!credit.covers(message_bytes + 1));
  credit.spend(message_bytes);
  CHECK(credit.covers(message_bytes));
  credit.spend(message_bytes);
  CHECK(!credit.covers(0));
  credit.regain(cost - 1);
  CHECK((!credit.covers(message_bytes) && credit.covers(message_bytes - 1)));
}

TEST_CASE("an eager limit of 0 leaves not even an empty message eager") { CHECK(!Credit{1 << 20, 0}.covers(0)); }

TEST_CASE("owed credit waits for the next message, unless it is much") {
  Credit credit{cost, message_bytes};
  CHECK(credit.owe(7) == 0);
  CHECK(credit.owed_bytes() == 7);
  credit.spend(1);
  CHECK(credit.owed_bytes() == 0);
  CHECK(credit.owe(tuning.credit.max_owed_bytes) == 0);
  CHECK(credit.owe(1) == tuning.credit.max_owed_bytes + 1);
  CHECK(credit.owed_bytes() == 0);
}

TEST_CASE("initial credit shrinks in large worlds, but always covers two messages beyond what may be owed") {
  const std::uint64_t owed = tuning.credit.max_owed_bytes;
  CHECK(Credit::initial_bytes(64, 1024) - owed == 1 << 20);
  CHECK(Credit::initial_bytes(256, 1024) - owed == 256 << 10);
  CHECK(Credit::initial_bytes(1 << 20, 1 << 30) - owed == 2 * Credit::cost_of(1 << 30));
}

TEST_CASE("a rank of a world of 8,192 keeps at most 256 MiB of unexpected data") {
  constexpr std::uint64_t ranks = 8192;
  const std::uint64_t full = Credit::initial_bytes(ranks, 64 << 10);
  const std::uint64_t last_loan = full + Credit::cost_of(64 << 10);  // which may pass the reserve's limit
  CHECK(Credit::scant_bytes(ranks) >= 10 * Credit::cost_of(64));
  CHECK((ranks * Credit::scant_bytes(ranks)) + (tuning.credit.max_raised_peers * full) + tuning.reserve.stuck_bytes +
            last_loan <=
        256 << 20);
  CHECK(Credit::scant_bytes(512) == 0);
}

TEST_CASE("a sender that runs out of scant credit gets the rest once, unless too many have got it") {
  const bool has_room = GENERATE(true, false);
  TestPair pair{message_bytes, 5 * cost};
  for (TestProcess* process : {&pair.first, &pair.second}) {
    process->context.settings.scant_credit_bytes = cost;
    process->peer.start_with_scant_credit();
  }
  pair.second.context.raised_peers = tuning.credit.max_raised_peers - (has_room ? 1 : 0);
  const Bytes data = pattern(message_bytes);
  std::deque<Send> sends(9);
  for (Send& send : sends) {
    pair.first.send(send, buffer_of(data));
    pair.settle();
  }
  CHECK(std::ranges::count_if(sends, &Send::done) == (has_room ? 5 : 1));
  CHECK(pair.second.context.raised_peers == tuning.credit.max_raised_peers);

  CHECK(pair.second.context.reserve.lend(1 << 20, second_ns));
  pair.settle();
  CHECK(pair.second.context.reserve.lent_bytes() == (has_room ? 5 : 1) * cost);
  CHECK(std::ranges::count_if(sends, &Send::done) == (has_room ? 9 : 2));
}

TEST_CASE("scant credit comes back before it has run out") {
  Credit credit{1 << 20, message_bytes};
  credit.start_scant(4 * cost);
  CHECK(credit.owe(2 * cost) == 0);
  CHECK(credit.owe(cost) == 3 * cost);
  credit.raise();
  CHECK(credit.owe(3 * cost) == 0);
}

TEST_CASE("a flood is held back at its sender, and a message the other way brings the credit back") {
  Flood flood{3};
  CHECK(flood.complete_sends() == 2);
  for (int message = 0; message < 3; ++message) flood.receive_one();
  CHECK(flood.first.peer.lacks_credit_for(message_bytes));
  CHECK(flood.second.peer.try_send({}, {}));
  CHECK(flood.deliver_to_first() == Kinds{FrameKind::eager});
  CHECK(!flood.first.peer.lacks_credit_for(message_bytes));
}

TEST_CASE("a loan completes starved sends without a receive, and later matches repay it") {
  Flood flood{5};
  CHECK(flood.lend());
  flood.settle();
  CHECK(flood.complete_sends() == 4);
  CHECK(flood.second.context.reserve.lent_bytes() == 2 * cost);
  flood.receive_one();
  flood.receive_one();
  CHECK(flood.second.context.reserve.lent_bytes() == 0);
  for (int message = 0; message < 3; ++message) flood.receive_one();
  CHECK(flood.complete_sends() == 5);
  CHECK(!flood.second.context.reserve.may_lend(1 << 20));
}

TEST_CASE("what the starved offers leave of a loan is sent as credit") {
  Flood flood{3};
  CHECK(flood.lend());
  CHECK(flood.deliver_to_first() == Kinds{FrameKind::accept, FrameKind::credit});
  flood.settle();
  CHECK(flood.first.peer.try_send(buffer_of(flood.data), {}));
  CHECK(flood.first.peer.lacks_credit_for(0));
}

TEST_CASE("a receiver that takes messages lends nothing") {
  Flood flood{5};
  flood.receive_one();
  CHECK(!flood.lend());
  CHECK(flood.lend());
  flood.settle();
}

TEST_CASE("the reserve lends once in a round, and not past its limit") {
  Flood flood{9};
  Reserve& reserve = flood.second.context.reserve;
  CHECK(flood.lend());
  CHECK(!reserve.lend(1 << 20, flood.now_ns + 1));
  CHECK(!reserve.may_lend(2 * cost));
  flood.lend(2 * cost);
  flood.settle();
  CHECK(reserve.lent_bytes() == 2 * cost);
}

}  // namespace mpid::p2p
