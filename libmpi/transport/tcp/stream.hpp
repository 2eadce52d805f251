// One TCP connection between two ranks, as frames: a FrameHeader and then its payload.
//
// A frame goes on the wire at once, unless it is one of a burst of short ones. Those the kernel may gather until the
// last packet is acknowledged (Nagle's algorithm), which needs no more help from the sender. Their headers say so, and
// the reader then does not let its kernel delay the ACK.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "libmpi/transport/channel.hpp"
#include "libmpi/transport/socket_set.hpp"

namespace mpid::transport {

class Stream final : public SocketHandler {
 public:
  class Owner {
   public:
    virtual void on_marker(Stream& stream, const FrameHeader& marker) = 0;  // a frame of the network's own
    virtual void on_end(Stream& stream, const std::string& why) = 0;        // the stream has closed itself
    virtual void on_bad_buffer(const char* fault) = 0;                      // a buffer of the program; must not return
    virtual void on_traffic(Stream& stream) = 0;

   protected:
    ~Owner() = default;
  };

  Stream(Fd socket, std::string address, SocketSet& sockets, FrameSink& sink, Owner& owner);

  Result<void> start();  // with a socket that was accepted
  void close();
  bool is_open() const { return static_cast<bool>(socket_); }
  bool is_read() const { return is_open() && !paused_; }
  const std::string& address() const { return address_; }

  // A stream that we dial begins without a socket. Until the other kernel has acknowledged something, the stream keeps
  // all that it has sent, and an error that may pass only ends the attempt.
  Result<void> start_over(Fd socket);
  void give_up_attempt(int error);
  bool is_unanswered();
  bool is_connected() const;
  int last_error() const { return last_error_; }

  // Queues bytes that go before the next frame.
  void prepend(std::span<const std::byte> bytes);
  bool flush();  // returns whether nothing is queued any more
  bool write(OutgoingFrame& frame);
  bool try_write(const FrameHeader& header);  // of a frame without a payload
  bool all_acknowledged() const;

  bool read();  // returns whether anything came
  void pause();
  void resume();

  // How long the peer's kernel has left our packets unacknowledged. A peer that merely does not read still answers.
  // Call it regularly, because it counts from the first call that finds silence.
  std::int64_t silence_ns(std::int64_t now_ns);

  bool on_ready(std::uint32_t events) override;

 private:
  std::size_t send(std::span<const std::byte> first, std::span<const std::byte> second);
  void keep_unanswered(std::span<const std::byte> first, std::span<const std::byte> second, std::size_t sent);
  std::size_t unacknowledged_bytes() const;
  void follow_burst(FrameHeader& header);
  bool write_rest(OutgoingFrame& frame);
  bool write_packed(OutgoingFrame& frame);
  std::size_t receive(std::span<std::byte> room);
  void parse(std::span<const std::byte> bytes);
  void update_events();

  Fd socket_;
  std::string address_;
  SocketSet& sockets_;
  FrameSink& sink_;
  Owner& owner_;

  std::vector<std::byte> unsent_;
  std::vector<std::byte> unanswered_;  // all that was sent, while not `answered_`
  bool answered_;
  int last_error_ = 0;  // of an attempt
  bool full_ = false;   // until the socket is reported writable
  bool may_be_in_flight_ = true;
  std::int64_t silent_since_ns_ = 0;
  int write_error_ = 0;
  int burst_frames_ = 0;
  std::int64_t last_sent_ns_ = 0;  // 0 if something has come since

  std::vector<std::byte> unparsed_;
  bool in_payload_ = false;
  bool paused_ = false;
  bool peer_coalesces_ = false;
};

}  // namespace mpid::transport
