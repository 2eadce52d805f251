// The frames of a rank that has proved itself, in any order and with any fields, between the calls of our own program.
// Each is either taken or refused as a bad frame, and none makes us touch memory that MPI was not given.
//
// The input is a series of steps: a letter, and then either a frame's header or one byte for the call's argument.
#include <cstring>

#include "libmpi/support/clock.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tests/unit/memory_network.hpp"

namespace mpid {
namespace {

using namespace p2p;

constexpr std::uint64_t eager_limit_bytes = 640;
constexpr std::uint64_t max_payload_bytes = 1 << 16;  // a longer one never ends
constexpr std::size_t guard_bytes = 64;
constexpr std::byte guard{0xee};

template <class Kind>
struct Transfer {
  explicit Transfer(std::uint64_t bytes) : memory(bytes + guard_bytes, guard) {}
  Buffer buffer() const { return bytes_at(memory.data(), memory.size() - guard_bytes); }

  Bytes memory;
  Kind request;
};

class Program {
 public:
  // The first letter says whether the other's memory is reached by a processor, by a device or not at all.
  explicit Program(char way)
      : memory_(way == 'd' ? FakeMemory::Copier::device : FakeMemory::Copier::processor),
        process_(eager_limit_bytes, 2 * Credit::cost_of(eager_limit_bytes), way == 'n' ? nullptr : &memory_),
        others_region_(memory_.expose(others_data_, FakeMemory::Rights::read_and_write)) {
    process_.context.settings.allowance_bytes = way == 'n' ? 1500 : 0;
  }

  void take_frame(const FrameHeader& header) {
    while (process_.peer.left() > 0) take_piece();
    process_.peer.begin(header);
  }
  bool is_stuck_in_payload() const { return process_.peer.left() > max_payload_bytes; }

  void call(char letter, std::uint8_t argument) {
    const std::uint64_t bytes = argument / 2 * std::uint64_t{16};
    const Envelope envelope{.tag = argument % 2};
    if (letter == 's' || letter == 'y') {
      auto& send = sends_.emplace_back(bytes);
      process_.send(send.request, send.buffer(), envelope, letter == 's' ? SendMode::standard : SendMode::synchronous);
    } else if (letter == 'r') {
      auto& receive = receives_.emplace_back(bytes);
      process_.receive(receive.request, receive.buffer(), envelope);
    } else if (letter == 'S' && argument < sends_.size()) {
      sends_[argument].request.cancel();
    } else if (letter == 'R' && argument < receives_.size()) {
      receives_[argument].request.cancel();
    } else if (letter == 'w') {
      process_.channel.room = argument;
      process_.context.backlog.flush();
    } else if (letter == 'l') {
      process_.context.reserve.lend(argument * eager_limit_bytes, now_ns_ += second_ns);
    } else if (letter == 'p' && process_.peer.left() > 0) {
      take_piece();
    } else {
      memory_.finish_copy();
      run_tasks();
    }
  }

  void check() const {
    for (const auto& receive : receives_) {
      expect(receive.request.status.bytes <= receive.buffer().bytes, "a receive reports no more than it holds");
      expect(std::all_of(receive.memory.end() - guard_bytes, receive.memory.end(),
                         [](auto each) { return each == guard; }),
             "nothing is written past a receive's buffer");
    }
    expect(process_.channel.kinds().size() <= process_.peer.frames_sent(), "every frame that is written is counted");
  }

 private:
  void take_piece() {
    process_.peer.absorb(std::span{others_data_}.first(std::min<std::uint64_t>(process_.peer.left(), 256)));
  }

  Bytes others_data_ = Bytes(2048);
  std::deque<Transfer<Send>> sends_;
  std::deque<Transfer<Receive>> receives_;
  FakeMemory memory_;
  TestProcess process_;
  transport::Region others_region_;
  std::int64_t now_ns_ = 0;
};

template <class Frame>
std::string from_other(const Frame& frame) {
  const FrameHeader header = encode(frame);
  return "f" + std::string{reinterpret_cast<const char*>(&header), sizeof header};
}

std::string call(char letter, int argument) { return {letter, static_cast<char>(argument)}; }

}  // namespace

std::vector<std::string> examples() {
  const transport::RemoteAddress others = FakeMemory::start_of(1);
  const std::string offer = from_other(frame::Source{others}) + from_other(frame::Offer{1024, {}, 1});
  const std::string starved = from_other(frame::StarvedOffer{{600, {}, 2}});
  return {
      "n" + call('r', 20) + from_other(frame::Eager{100}) + from_other(frame::Eager{600}) + call('p', 0) +
          call('r', 20),
      "n" + offer + call('r', 128) + from_other(frame::Data{512, 1}) + from_other(frame::Data{512, 1}) + call('p', 0),
      "n" + from_other(frame::OfferWithData{{1024, {}, 1}}) + call('p', 0) + call('r', 128) + call('s', 128) +
          from_other(frame::Fetched{0}),
      "p" + call('r', 128) + offer + from_other(frame::Placed{{512, 1}}),
      "d" + offer + call('r', 128) + call('w', 0) + call('c', 0) + call('w', 9) + from_other(frame::Data{0, 1}),
      "p" + call('s', 128) + from_other(frame::AcceptPart{512, 0, others.address}) + from_other(frame::Accept{1024, 0}),
      "d" + call('y', 128) + call('S', 0) + from_other(frame::Fetched{0}) + from_other(frame::CreditReturn{100}),
      "n" + call('w', 2) + call('s', 70) + call('s', 70) + call('S', 0) + call('w', 99) +
          from_other(frame::Retracted{0, 1}),
      "n" + starved + call('l', 9) + from_other(frame::Data{600, 2}) + call('r', 80) + call('p', 0) + call('c', 0),
      "n" + starved + from_other(frame::RetractOffer{1, {}, 2}) + from_other(frame::Eager{5}) +
          from_other(frame::RetractEager{{2, {}, 3}}) + call('r', 2) + call('R', 0),
  };
}

void try_input(std::string_view input) {
  if (input.empty()) return;
  const auto program = std::make_unique<Program>(input.front());
  try {
    for (std::size_t at = 1; at + 2 <= input.size() && !program->is_stuck_in_payload();) {
      const char letter = input[at++];
      FrameHeader header;
      if (letter == 'f' && at + sizeof header <= input.size()) {
        std::memcpy(&header, &input[at], sizeof header);
        at += sizeof header;
        program->take_frame(header);
      } else {
        program->call(letter, static_cast<std::uint8_t>(input[at++]));
      }
    }
  } catch (const BadFrame& why) {
    expect(*why.fault != '\0', "a refusal says why");
  }
  program->check();
}

}  // namespace mpid
