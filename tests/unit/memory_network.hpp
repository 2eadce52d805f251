// A network within one process, for testing the engine's parts. Nothing in it moves until the test says so.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "libmpi/p2p/frame_codec.hpp"
#include "libmpi/p2p/peer.hpp"
#include "libmpi/p2p/task_queue.hpp"

namespace mpid::p2p {

using Bytes = std::vector<std::byte>;

// Frames are cut into pieces: the header, and each `piece_bytes` of the payload.
class MemoryChannel final : public transport::Channel {
 public:
  static constexpr std::uint64_t piece_bytes = 2 * transport::piece_alignment;
  static constexpr std::uint64_t endless = ~std::uint64_t{0};

  MemoryChannel() : Channel(counted_bytes_) {}

  bool write(transport::OutgoingFrame& frame) override {
    const std::uint64_t bytes = frame.header.payload_bytes();
    for (; frame.written < pieces_of(bytes); ++frame.written, --room) {
      if (room == 0) return false;
      if (frame.written == 0) {
        pieces_.push_back({frame.header});
        continue;
      }
      const std::uint64_t offset = (frame.written - 1) * piece_bytes;
      Bytes payload(std::min(piece_bytes, bytes - offset));
      frame.data.pack(frame.offset + offset, payload);
      pieces_.push_back({std::nullopt, std::move(payload)});
    }
    return true;
  }

  bool try_write(const FrameHeader& header, const Buffer& payload) override {
    transport::OutgoingFrame frame{header, payload};
    return !declines && room >= pieces_of(payload.bytes) && write(frame);
  }

  void wake_when_writable() override { ++wake_requests; }

  // Returns whether there was a piece.
  bool deliver_piece(transport::FrameSink& sink) {
    if (pieces_.empty()) return false;
    const Piece piece = std::move(pieces_.front());
    pieces_.pop_front();
    piece.header ? sink.begin(*piece.header) : sink.absorb(piece.payload);
    return true;
  }

  // Of the frames that have not been delivered.
  std::vector<FrameKind> kinds() const {
    std::vector<FrameKind> kinds;
    for (const Piece& piece : pieces_) {
      if (piece.header) kinds.push_back(piece.header->kind);
    }
    return kinds;
  }
  void discard() { pieces_.clear(); }

  std::uint64_t room = endless;  // in pieces
  bool declines = false;         // try_write(), as TCP does for a payload
  int wake_requests = 0;

 private:
  struct Piece {
    std::optional<FrameHeader> header;
    Bytes payload;
  };

  static std::uint64_t pieces_of(std::uint64_t bytes) { return 1 + ((bytes + piece_bytes - 1) / piece_bytes); }

  std::uint64_t counted_bytes_ = 0;
  std::deque<Piece> pieces_;
};

// It stands for the memory of both processes. A copy fails unless it lies within an exposed region.
class FakeMemory final : public transport::RemoteMemory {
 public:
  static constexpr std::uint64_t least_bytes = 512;

  explicit FakeMemory(Copier copier) : RemoteMemory(copier, {}, least_bytes) {}

  static transport::RemoteAddress start_of(std::uint64_t region) { return {region << 32}; }  // they count from 1

  bool reaches(transport::ProcessIndex /*process*/) override { return is_reachable; }

  transport::Region expose(std::span<const std::byte> memory, Rights rights) override {
    regions_[++region_count_] = {memory, rights};
    return {start_of(region_count_), copier == Copier::device ? std::make_unique<Pin>(*this, region_count_) : nullptr};
  }

  void read(transport::ProcessIndex /*process*/, const Buffer& into, transport::RemoteAddress from,
            Done done) override {
    start([=, this] {
      const std::byte* source = find(from, into.bytes, Rights::read);
      if (source != nullptr) into.unpack(0, {source, into.bytes});
      done(source != nullptr);
    });
  }

  void write(transport::ProcessIndex /*process*/, const Buffer& from, transport::RemoteAddress to, Done done) override {
    start([=, this] {
      const std::byte* target = find(to, from.bytes, Rights::read_and_write);
      if (target != nullptr) from.pack(0, {const_cast<std::byte*>(target), from.bytes});
      done(target != nullptr);
    });
  }

  // Ends the device's oldest copy. Returns whether there was one.
  bool finish_copy() {
    if (copies_.empty()) return false;
    const std::function<void()> copy = std::move(copies_.front());
    copies_.pop_front();
    copy();
    return true;
  }

  std::size_t pinned_regions() const { return copier == Copier::device ? regions_.size() : 0; }

  bool is_reachable = true;
  std::function<bool()> fails = [] { return false; };

 private:
  struct Exposed {
    std::span<const std::byte> memory;
    Rights rights{};
  };
  struct Pin final : transport::Region::Pin {
    Pin(FakeMemory& owner, std::uint64_t region) : owner(owner), region(region) {}
    ~Pin() override { owner.regions_.erase(region); }
    FakeMemory& owner;
    std::uint64_t region;
  };

  void start(std::function<void()> copy) { copier == Copier::device ? copies_.push_back(std::move(copy)) : copy(); }

  const std::byte* find(transport::RemoteAddress at, std::uint64_t bytes, Rights needed) {
    const auto found = regions_.find(at.address >> 32);
    const std::uint64_t offset = static_cast<std::uint32_t>(at.address);
    if (found == regions_.end() || found->second.rights < needed || fails()) return nullptr;
    return offset + bytes <= found->second.memory.size() ? found->second.memory.data() + offset : nullptr;
  }

  std::uint64_t region_count_ = 0;
  std::map<std::uint64_t, Exposed> regions_;
  std::deque<std::function<void()>> copies_;
};

// One process's engine, with one peer. A bad frame is thrown to the test.
struct TestProcess {
  TestProcess(std::uint64_t eager_limit_bytes, std::uint64_t credit_bytes, FakeMemory* memory)
      : context{{.initial_credit_bytes = credit_bytes,
                 .eager_limit_bytes = eager_limit_bytes,
                 .max_eager_bytes = eager_limit_bytes,
                 .on_bad_frame = [](transport::ProcessIndex, const FrameHeader&, BadFrame why) { throw why; }}},
        peer(1, {channel, memory, /*is_slow=*/memory == nullptr}, context) {}
  TestProcess(const TestProcess&) = delete;
  ~TestProcess() {
    while (Message* message = first_kept()) context.matcher.take(*message);
  }

  void send(Send& send, const Buffer& data, const Envelope& envelope = {}, SendMode mode = SendMode::standard) {
    if (mode != SendMode::standard || !peer.try_start(send, data, envelope)) peer.start(send, data, envelope, mode);
  }
  void receive(Receive& receive, const Buffer& into, const Envelope& wanted = {}) {
    receive.start_in(context.matcher, into, wanted);
  }

  Message* first_kept() const {
    Message* first = nullptr;
    if (context.matcher.unexpected_messages == 0) return first;
    context.matcher.for_each_message([&](Message& message) { first = first != nullptr ? first : &message; });
    return first;
  }

  PeerContext context;
  MemoryChannel channel;  // to the peer
  Peer peer;
};

inline bool run_tasks() {
  const bool any = !task_queue.empty();
  while (!task_queue.empty()) task_queue.run_first();
  return any;
}

struct TestPair {
  explicit TestPair(std::uint64_t eager_limit_bytes, std::uint64_t credit_bytes = 1 << 20,
                    std::optional<FakeMemory::Copier> copier = {})
      : memory(copier.value_or(FakeMemory::Copier::processor)),
        first(eager_limit_bytes, credit_bytes, copier ? &memory : nullptr),
        second(eager_limit_bytes, credit_bytes, copier ? &memory : nullptr) {}

  // Each returns the kinds of the frames that it has delivered.
  std::vector<FrameKind> deliver_to_second() { return deliver(first, second); }
  std::vector<FrameKind> deliver_to_first() { return deliver(second, first); }

  // Lets everything happen that can.
  void settle() {
    first.channel.room = second.channel.room = MemoryChannel::endless;
    while (first.context.backlog.flush() || second.context.backlog.flush() ||
           first.channel.deliver_piece(second.peer) || second.channel.deliver_piece(first.peer) ||
           memory.finish_copy() || run_tasks()) {
    }
  }

  FakeMemory memory;
  TestProcess first;
  TestProcess second;

 private:
  static std::vector<FrameKind> deliver(TestProcess& from, TestProcess& to) {
    const std::vector<FrameKind> kinds = from.channel.kinds();
    while (from.channel.deliver_piece(to.peer)) {
    }
    return kinds;
  }
};

// No two nearby bytes, and no two seeds, give the same values.
inline Bytes pattern(std::uint64_t bytes, std::uint64_t seed = 0) {
  Bytes data(bytes);
  for (std::uint64_t at = 0; at < bytes; ++at) {
    data[at] = static_cast<std::byte>(((seed << 20) + at + 1) * 0x9e3779b97f4a7c15 >> 56);
  }
  return data;
}

inline Buffer buffer_of(const Bytes& bytes) { return bytes_at(bytes.data(), bytes.size()); }

// Gives the thresholds back when a test has changed them.
struct SavedTuning {
  Tuning saved = tuning;
  ~SavedTuning() { tuning = saved; }
};

}  // namespace mpid::p2p
