#include "libmpi/p2p/write_queue.hpp"

#include "tests/unit/catch.hpp"
#include "tests/unit/memory_network.hpp"

namespace mpid::p2p {
namespace {

using Kinds = std::vector<FrameKind>;

// Supplies one Data frame for each payload.
struct Writer final : WriteQueue::Supplier {
  explicit Writer(Backlog& backlog) : queue(7, channel, *this, backlog) {}

  void supply_frame() override {
    if (supplied == payloads.size()) return;
    const Bytes& payload = payloads[supplied++];
    queue.supply(frame::Data{payload.size()}, buffer_of(payload));
  }
  void on_frame_written() override { ++written; }

  std::vector<Bytes> payloads;
  std::size_t supplied = 0;
  std::size_t written = 0;
  MemoryChannel channel;
  WriteQueue queue;
};

template <class... Frames>
void check_round_trips(FrameList<Frames...> /*all*/) {
  const auto check = []<class Frame>(Frame frame) {
    std::uint64_t value = 0x8182838485868788;
    frame.fields([&]<class... Fields>(Fields&... fields) { ((fields = static_cast<Fields>(++value)), ...); });
    const auto values_of = [](auto each) {
      std::vector<std::uint64_t> values;
      each.fields([&](auto... fields) { values = {static_cast<std::uint64_t>(fields)...}; });
      return values;
    };
    int handled = 0;
    AllFrames::dispatch(encode(frame), [&]<class Decoded>(const Decoded& decoded) {
      ++handled;
      CHECK(std::is_same_v<Decoded, Frame>);
      CHECK(values_of(decoded) == values_of(frame));
    });
    CHECK(handled == 1);
    CHECK(encode(frame).payload_bytes() == (transport::has_payload(Frame::kind) ? values_of(frame).front() : 0));
    record_frame(sent_to, 0, frame);
    CHECK_NOTHROW(event_ring.lines());
  };
  (check(Frames{}), ...);
}

}  // namespace

TEST_CASE("every frame comes out of its header as it went in, and has a text") { check_round_trips(AllFrames{}); }

TEST_CASE("a frame that is partly written is not overtaken, and control frames then go before new data") {
  Backlog backlog;
  Writer writer{backlog};
  writer.payloads = {pattern(3 * MemoryChannel::piece_bytes), pattern(1)};
  writer.channel.room = 2;
  CHECK(writer.queue.flush());
  CHECK((writer.supplied == 1 && writer.written == 0));

  writer.channel.room = MemoryChannel::endless;
  CHECK(!writer.queue.try_write(frame::Eager{}));
  writer.queue.post(frame::CreditReturn{1});
  CHECK(writer.channel.kinds() == Kinds{FrameKind::data, FrameKind::credit, FrameKind::data});
  CHECK(writer.written == 2);
  CHECK(!writer.queue.is_busy());
}

TEST_CASE("control frames keep their order while the channel is full") {
  Backlog backlog;
  Writer writer{backlog};
  writer.channel.room = 0;
  writer.queue.post(frame::Accept{});
  writer.queue.post(frame::Fetched{});
  writer.queue.post(frame::CreditReturn{});
  CHECK(writer.channel.kinds().empty());
  for (int frame = 0; frame < 3; ++frame) {
    writer.channel.room = 1;
    CHECK(backlog.flush());
  }
  CHECK(writer.channel.kinds() == Kinds{FrameKind::accept, FrameKind::fetched, FrameKind::credit});
  CHECK(writer.written == 0);
  CHECK(writer.queue.control_frames() == 3);
}

TEST_CASE("the backlog holds a queue for as long as its channel is full") {
  Backlog backlog;
  Writer full{backlog};
  Writer free{backlog};
  full.channel.room = 0;
  full.queue.post(frame::Accept{});
  free.queue.post(frame::Accept{});
  CHECK(!backlog.flush());
  backlog.wake_when_writable();
  CHECK((full.channel.wake_requests == 1 && free.channel.wake_requests == 0));
  full.channel.room = 1;
  CHECK(backlog.flush());
  CHECK(backlog.empty());

  {
    Writer destroyed{backlog};
    destroyed.channel.room = 0;
    destroyed.queue.post(frame::Accept{});
    CHECK(!backlog.empty());
  }
  CHECK(backlog.empty());
}

TEST_CASE("the event ring keeps the latest frames, and numbers them") {
  event_ring = {};
  Backlog backlog;
  Writer writer{backlog};
  for (std::uint64_t bytes = 1; bytes <= EventRing::capacity + 2; ++bytes) writer.queue.post(frame::Accept{bytes, 5});
  const std::vector<std::string> lines = event_ring.lines();
  REQUIRE(lines.size() == EventRing::capacity);
  CHECK(lines.front() == "3 to rank 7: accept 3 bytes of offer 5");
  CHECK(lines.back() == "66 to rank 7: accept 66 bytes of offer 5");
}

}  // namespace mpid::p2p
