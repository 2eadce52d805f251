// Two peers under random interleavings of sends, receives, cancels, loans, partial writes and failing copies.
//
// With one sender, timing has no say in what matches what: each receive, in the order of posting, gets the earliest
// message that fits it and that no earlier receive got. That gives the expected result.
#include "libmpi/p2p/peer.hpp"

#include <random>

#include "libmpi/support/clock.hpp"
#include "tests/unit/catch.hpp"
#include "tests/unit/memory_network.hpp"

namespace mpid::p2p {
namespace {

constexpr std::uint64_t max_message_bytes = 3000;
constexpr std::byte untouched{0xee};

// The stream lies backwards in memory.
class Reversed final : public Layout {
 public:
  void pack(const std::byte* base, std::uint64_t offset, std::span<std::byte> piece) const override {
    if (offset % transport::piece_alignment != 0) FAIL("a piece starts at " << offset);
    for (std::size_t at = 0; at < piece.size(); ++at) piece[at] = *(base - offset - at - 1);
  }
  void unpack(std::byte* base, std::uint64_t offset, std::span<const std::byte> piece) const override {
    if (offset % transport::piece_alignment != 0) FAIL("a piece starts at " << offset);
    for (std::size_t at = 0; at < piece.size(); ++at) *(base - offset - at - 1) = piece[at];
  }
};
const Reversed reversed;

template <class Kind>
struct Transfer {
  Transfer(Bytes content, bool has_layout, int tag) : memory(std::move(content)), has_layout(has_layout), tag(tag) {
    if (has_layout) std::ranges::reverse(memory);
  }

  Buffer buffer() {
    return has_layout ? Buffer{memory.data() + memory.size(), memory.size(), &reversed} : buffer_of(memory);
  }

  // Once a request is done, the program may read its buffer and use it for something else.
  void take_back_if_done() {
    if (at_completion || !request.done()) return;
    at_completion = has_layout ? Bytes{memory.rbegin(), memory.rend()} : memory;
    std::ranges::fill(memory, untouched);
  }

  Bytes memory;
  bool has_layout;
  int tag;
  Kind request;
  std::optional<Bytes> at_completion;
};

// The messages from one process to the other.
struct Direction {
  TestProcess& from;
  TestProcess& to;
  std::deque<Transfer<Send>> sends;
  std::deque<Transfer<Receive>> receives;
};

class Trial {
 public:
  explicit Trial(std::uint64_t seed) : random_(seed), pair_(eager_limit_bytes_, credit_bytes_, random_copier()) {
    tuning.rendezvous.max_data_frame_bytes = transport::piece_alignment * (1 + below(40));
    tuning.rendezvous.min_streamed_bytes = below(20 * max_message_bytes);
    pair_.memory.is_reachable = below(8) != 0;
    pair_.memory.fails = [this, rate = below(3)] { return below(4) < rate; };
    pair_.first.channel.declines = pair_.second.channel.declines = below(3) == 0;
    pair_.first.channel.room = pair_.second.channel.room = 0;
    pair_.first.context.settings.allowance_bytes = pair_.second.context.settings.allowance_bytes =
        below(2) * below(3 * max_message_bytes);
  }

  void run() {
    std::vector<double> weights(action_count);
    for (double& weight : weights) weight = static_cast<double>(1 + below(10));
    std::discrete_distribution<int> choose{weights.begin(), weights.end()};
    for (int step = 0; step < 400; ++step) {
      act(static_cast<Action>(choose(random_)), directions_[below(2)]);
      take_back_buffers();
    }
    for (Direction& direction : directions_) receive_the_rest(direction);
    for (const Direction& direction : directions_) check(direction);
    CHECK(pair_.memory.pinned_regions() == 0);
  }

 private:
  enum Action : std::uint8_t { send, receive, cancel, write, deliver, copy, lend, action_count };

  std::uint64_t below(std::uint64_t end) { return random_() % end; }
  std::uint64_t random_size() { return below(2) == 0 ? below(eager_limit_bytes_ + 2) : below(max_message_bytes); }
  std::optional<FakeMemory::Copier> random_copier() {
    return below(3) == 0 ? std::nullopt : std::optional{static_cast<FakeMemory::Copier>(below(2))};
  }

  void act(Action action, Direction& direction) {
    switch (action) {
      case send:
        return start_send(direction);
      case receive:
        return start_receive(direction, below(4) == 0 ? random_size() : max_message_bytes,
                             below(4) == 0 ? any_tag : static_cast<int>(below(3)));
      case cancel:
        return below(2) == 0 ? cancel_recent(direction.sends) : cancel_recent(direction.receives);
      case write:
        direction.from.channel.room = below(40);
        direction.from.context.backlog.flush();
        return;
      case deliver:
        for (std::uint64_t count = below(40); count > 0; --count)
          direction.from.channel.deliver_piece(direction.to.peer);
        return check_kept_bytes(direction.to);
      case copy:
        below(2) == 0 ? pair_.memory.finish_copy() : run_tasks();
        return;
      default:
        if (below(4) == 0) direction.to.context.reserve.lend(3 * credit_bytes_, now_ns_ += second_ns);
    }
  }

  void start_send(Direction& direction) {
    auto& sent = direction.sends.emplace_back(pattern(random_size(), direction.sends.size()), below(4) == 0, below(3));
    direction.from.send(sent.request, sent.buffer(), {.tag = sent.tag},
                        below(6) == 0 ? SendMode::synchronous : SendMode::standard);
  }

  void start_receive(Direction& direction, std::uint64_t bytes, int tag) {
    auto& posted = direction.receives.emplace_back(Bytes(bytes, untouched), below(4) == 0, tag);
    direction.to.receive(posted.request, posted.buffer(), {.source = below(4) == 0 ? any_source : 0, .tag = tag});
  }

  template <class Transfers>
  void cancel_recent(Transfers& transfers) {
    const std::uint64_t age = below(10);
    if (age < transfers.size()) transfers[transfers.size() - 1 - age].request.cancel();
  }

  void take_back_buffers() {
    for (Direction& direction : directions_) {
      for (auto& sent : direction.sends) sent.take_back_if_done();
      for (auto& posted : direction.receives) posted.take_back_if_done();
    }
  }

  void check_kept_bytes(const TestProcess& process) const {
    std::uint64_t kept_bytes = 0;
    std::uint64_t ahead_bytes = 0;
    process.context.matcher.for_each_message([&](const Message& message) {
      if (message.waiting_send) ahead_bytes += message.bytes;
      if (!message.waiting_send && !message.is_unanswered_offer()) kept_bytes += Credit::cost_of(message.bytes);
    });
    if (ahead_bytes > process.context.settings.allowance_bytes) FAIL("more is kept than the allowance");
    if (kept_bytes > credit_bytes_ + process.context.reserve.lent_bytes()) FAIL("more is kept than credit allows");
  }

  void receive_the_rest(Direction& direction) {
    pair_.settle();
    while (direction.to.first_kept() != nullptr) start_receive(direction, max_message_bytes, any_tag);
    pair_.settle();
    for (auto& posted : direction.receives) posted.request.cancel();
    take_back_buffers();
  }

  static void check(const Direction& direction) {
    std::vector<std::size_t> unmatched;
    for (std::size_t index = 0; index < direction.sends.size(); ++index) {
      const Send& request = direction.sends[index].request;
      REQUIRE(request.done());
      if (!request.status.cancelled) unmatched.push_back(index);
    }
    for (const auto& posted : direction.receives) {
      REQUIRE(posted.request.done());
      REQUIRE(posted.memory == Bytes(posted.memory.size(), untouched));
      if (posted.request.status.cancelled) continue;
      const auto fits = [&](std::size_t index) {
        return posted.tag == any_tag || posted.tag == direction.sends[index].tag;
      };
      const auto match = std::ranges::find_if(unmatched, fits);
      REQUIRE(match != unmatched.end());
      check_message(posted, direction.sends[*match], *match);
      unmatched.erase(match);
    }
    CHECK(unmatched.empty());
    CHECK((direction.from.peer.is_settled() && direction.to.peer.is_idle()));
    CHECK(direction.from.peer.frames_sent() == direction.to.peer.frames_received());
  }

  static void check_message(const Transfer<Receive>& posted, const Transfer<Send>& sent, std::size_t index) {
    const Status& status = posted.request.status;
    const std::size_t room_bytes = posted.memory.size();
    REQUIRE(status.tag == sent.tag);
    REQUIRE(status.bytes == std::min(room_bytes, sent.memory.size()));
    REQUIRE(status.error == (sent.memory.size() > room_bytes ? ErrorCode::truncate : ErrorCode::success));
    Bytes expected = pattern(status.bytes, index);
    expected.resize(room_bytes, untouched);
    REQUIRE((posted.at_completion == expected));
  }

  std::mt19937_64 random_;
  std::uint64_t eager_limit_bytes_ = below(5) * 250;
  std::uint64_t credit_bytes_ = Credit::cost_of(eager_limit_bytes_) * (2 + below(6));
  std::int64_t now_ns_ = 0;
  std::uint64_t max_owed_bytes_ = tuning.credit.max_owed_bytes = below(1000);  // which the pair reads when it is made
  TestPair pair_;
  Direction directions_[2] = {{pair_.first, pair_.second}, {pair_.second, pair_.first}};
};

}  // namespace

TEST_CASE("any interleaving delivers the right bytes in the right order") {
  const SavedTuning saved;
  const char* first_text = std::getenv("SEED");
  const std::uint64_t first = first_text != nullptr ? std::stoull(first_text) : 1;
  for (std::uint64_t seed = first; seed < first + 200; ++seed) {
    INFO("SEED=" << seed);
    std::make_unique<Trial>(seed)->run();
  }
}

}  // namespace mpid::p2p
