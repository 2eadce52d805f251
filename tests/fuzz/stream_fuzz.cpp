// The frames between two ranks over TCP, however the network cuts them. The first byte gives the size of the cuts.
#include "libmpi/transport/tcp/stream.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace mpid {

using namespace transport;

namespace {

constexpr std::size_t room_bytes = 100;  // of each receive, so that longer payloads are truncated

std::string_view text_of(const FrameHeader& header) { return {reinterpret_cast<const char*>(&header), sizeof header}; }

// Follows the input as the stream reports it.
class Checker final : public FrameSink, public Stream::Owner {
 public:
  explicit Checker(std::string_view input) : rest_(input) {}

  void on_marker(Stream& /*stream*/, const FrameHeader& marker) override { take(marker); }
  void on_bad_buffer(const char* /*fault*/) override { expect(false, "no buffer is bad"); }
  void on_traffic(Stream& /*stream*/) override {}
  void on_end(Stream& /*stream*/, const std::string& /*why*/) override {
    expect(rest_.size() < (left() > 0 ? payload_bytes_ : sizeof(FrameHeader)), "no whole frame is kept back");
  }

 private:
  void take(const FrameHeader& header) {
    expect(rest_.starts_with(text_of(header)), "a header is what was sent");
    rest_.remove_prefix(sizeof header);
  }
  void on_header(const FrameHeader& header) override {
    take(header);
    payload_bytes_ = header.payload_bytes();
    room_ = std::vector<char>(std::min(payload_bytes_, room_bytes));
    land_in(bytes_at(room_.data(), room_.size()), 0);
  }
  void on_payload_end() override {
    expect(rest_.size() >= payload_bytes_ && rest_.starts_with(std::string_view{room_.data(), room_.size()}),
           "a payload is what was sent");
    rest_.remove_prefix(payload_bytes_);
  }

  std::string_view rest_;
  std::uint64_t payload_bytes_ = 0;
  std::vector<char> room_;
};

}  // namespace

std::vector<std::string> examples() {
  std::string frames;
  for (const FrameKind kind : {FrameKind::eager, FrameKind::offer, FrameKind::goodbye, FrameKind::data}) {
    for (const std::uint64_t bytes : {0, 5, 200}) {
      const FrameHeader header{.wide = {bytes}, .kind = kind};
      frames.append(text_of(header)).append(header.payload_bytes(), 'x');
    }
  }
  return {"\x06" + frames, "\xff" + frames};
}

void try_input(std::string_view input) {
  if (input.empty()) return;
  const std::size_t cut_bytes = 1 + static_cast<unsigned char>(input.front());
  input.remove_prefix(1);
  std::array<int, 2> ends{};
  expect(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) == 0, "a pair of sockets");
  Fd theirs{ends[1]};
  SocketSet sockets;
  Checker checker{input};
  Stream stream{Fd{ends[0]}, "", sockets, checker, checker};
  for (std::size_t at = 0; at < input.size(); at += cut_bytes) {
    const std::string_view cut = input.substr(at, cut_bytes);
    expect(::send(theirs.get(), cut.data(), cut.size(), 0) == std::ssize(cut) && stream.read(), "the stream reads");
  }
  theirs.reset();
  expect(stream.read() && !stream.is_open(), "the stream sees its end");
}

}  // namespace mpid
