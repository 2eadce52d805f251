// The frames on unix sockets, and the messages between a rank and its supervisor.
#include "mpid/base/snapshot.hpp"
#include "mpid/base/wire_codec.hpp"
#include "mpid/event/connection.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace mpid {
namespace {

template <class Message>
void try_message(const wire::Frame& frame) {
  if (frame.kind != Message::kind) return;
  const Result<Message> message = wire::decode_fields<Message>(frame.fields);
  if (!accepted(message)) return;
  const std::string fields = wire::encode_fields(*message);
  const Result<Message> again = wire::decode_fields<Message>(fields);
  expect(again && wire::encode_fields(*again) == fields, "a message reads as it was written");
}

template <class... Messages>
struct MessageList {
  static std::vector<std::string> blanks() { return {wire::encode(Messages{})...}; }
  static void try_frame(const wire::Frame& frame) { (try_message<Messages>(frame), ...); }
};
using Messages = MessageList<wire::Hello, wire::Welcome, wire::Answer, wire::Endpoint, wire::FindEndpoint, wire::Abort,
                             wire::LinkFailed, wire::Warning, wire::Spawn, wire::Name, wire::Survey, wire::Snapshot>;

void try_connection(std::string_view input) {
  constexpr std::size_t max_frame_bytes = 1000;
  static Loop loop;
  SocketWith socket{input};
  const auto connection = UnixConnection::adopt(loop, std::move(socket.ours));
  const auto on_frame = [&](const std::string& frame) {
    expect(frame.size() <= max_frame_bytes && input.substr(4).starts_with(frame), "a frame is what was sent");
    input.remove_prefix(4 + frame.size());
  };
  connection->start({.on_frame = on_frame, .on_closed = [](const Error& /*why*/) { loop.stop(); }}, max_frame_bytes);
  loop.run();
}

}  // namespace

std::vector<std::string> examples() {
  std::vector<std::string> streams = Messages::blanks();
  streams.push_back(wire::encode(wire::Spawn{{{{"sh", "-c"}, 2, "/", "n1"}}, "port"}) + streams.front());
  return streams;
}

void try_input(std::string_view input) {
  try_connection(input);
  for (std::string received{input};;) {
    const Result<std::optional<wire::Frame>> frame = wire::take_frame(received);
    if (!accepted(frame) || !*frame) return;
    Messages::try_frame(**frame);
  }
}

}  // namespace mpid
