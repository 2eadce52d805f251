// The channel to one process over TCP, and the connections behind it. Mostly there is one.
//
// The first frame dials, after asking the launcher for the peer's endpoint if need be. The dialler sends a Greeting
// (listener.hpp) and then its frames, without waiting for an answer. Each side's frames form numbered stretches, one on
// each connection that it writes to:
//
//   continued   begins a stretch, which is read only after all earlier ones
//   moved       ends it. The reader ends its own on that connection, if it has one there, and closes the connection
//
// If both dial, the higher process moves to the lower one's connection. Either may end an idle stretch, and dial again
// with its next frame. So no frame ever waits for the other process.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "libmpi/transport/tcp/dialler.hpp"
#include "libmpi/transport/tcp/tcp_network.hpp"

namespace mpid::transport {

class TcpNetwork::Link final : public Channel, Stream::Owner {
 public:
  Link(TcpNetwork& network, ProcessIndex process);

  std::optional<EndpointAddress> endpoint;
  bool has_called_from_here = false;

  bool is_gone() const { return gone_; }
  bool is_lost() const { return lost_; }
  bool is_open() const { return outgoing_ != nullptr || (!connections_.empty() && !connections_.back().has_ended()); }

  bool write(OutgoingFrame& frame) override;
  bool try_write(const FrameHeader& header, const Buffer& payload) override;
  void adopt(Fd socket);

  void tick(std::int64_t now_ns);
  bool close_if_idle(std::int64_t now_ns);  // returns whether it was
  bool has_left();
  bool say_goodbye();
  void close_for_good();

 private:
  struct Connection {
    bool has_ended() const { return we_have_moved || peer_has_moved; }

    std::unique_ptr<Stream> stream;
    bool is_dialled = false;
    std::unique_ptr<Dialler> dialler;  // until the stream has been answered
    std::optional<std::uint64_t> peers_stretch;
    bool we_have_moved = false;
    bool peer_has_moved = false;
  };

  Connection& add_connection(Fd socket, std::string address);
  Connection& connection_of(const Stream& stream);
  Connection* usable_accepted();
  bool prepare_to_write();
  void begin_stretch(Connection& connection);
  bool must_end_stretch();
  bool end_stretch();
  bool dial();
  void retire(Connection& connection);
  void check_silence(std::int64_t now_ns);

  void on_marker(Stream& stream, const FrameHeader& marker) override;
  void on_continued(Connection& connection, std::uint64_t stretch);
  void on_moved(Connection& connection);
  void on_end(Stream& stream, const std::string& why) override;
  void on_bad_buffer(const char* fault) override;
  void on_traffic(Stream& stream) override;

  void end_unless_readable();
  void end();
  void depart();
  void lose(std::string reason);
  [[noreturn]] void fail(std::string reason);
  wire::LinkFailed failure(std::string reason) const;
  bool write_to_departed(const FrameHeader& header);

  TcpNetwork& network_;
  ProcessIndex process_;
  std::list<Connection> connections_;
  Connection* outgoing_ = nullptr;  // that has our stretch
  std::uint64_t stretches_begun_ = 0;
  std::uint64_t stretches_read_ = 0;
  std::int64_t idle_since_ns_ = 0;  // 0 if it has been used since the last tick
  std::string why_ended_;           // the latest connection to do so
  bool in_frame_ = false;
  bool asked_for_endpoint_ = false;
  bool said_goodbye_ = false;
  bool peer_said_goodbye_ = false;
  bool gone_ = false;
  bool lost_ = false;
  bool is_closed_for_good_ = false;
};

}  // namespace mpid::transport
