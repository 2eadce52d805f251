#include "libmpi/transport/tcp/stream.hpp"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "libmpi/support/clock.hpp"
#include "libmpi/support/tuning.hpp"
#include "libmpi/transport/tcp/address.hpp"

namespace mpid::transport {
namespace {

constexpr std::size_t staging_bytes = 128 << 10;
constexpr std::size_t look_ahead_bytes = 16 << 10;  // what is read before we know where it belongs

std::uint8_t& wants_prompt_ack(FrameHeader& header) { return header.for_network[0]; }

// For TCP_QUICKACK. With an even value the kernel acknowledges what has been read, and goes on delaying later ACKs.
// Were it to acknowledge each packet as it comes, a near sender would never have anything to gather.
constexpr int acknowledge_once = 2;

void set_option(const Fd& socket, int option, int value) {
  ::setsockopt(socket.get(), IPPROTO_TCP, option, &value, sizeof value);
}

tcp_info info_of(const Fd& socket) {
  tcp_info info{};
  socklen_t bytes = sizeof info;
  ::getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &info, &bytes);
  return info;
}

// All streams share these, so a connection costs no buffer. Reading a frame may write one, so there are two.
alignas(64) std::byte read_staging[staging_bytes];
alignas(64) std::byte write_staging[piece_alignment + staging_bytes];

}  // namespace

Stream::Stream(Fd socket, std::string address, SocketSet& sockets, FrameSink& sink, Owner& owner)
    : socket_(std::move(socket)),
      address_(std::move(address)),
      sockets_(sockets),
      sink_(sink),
      owner_(owner),
      answered_(socket_) {}

Result<void> Stream::start() {
  disable_delay(socket_);
  return sockets_.add(socket_.get(), EPOLLIN, *this);
}

void Stream::close() {
  if (socket_) sockets_.remove(socket_.get());
  socket_.reset();
}

Result<void> Stream::start_over(Fd socket) {
  give_up_attempt(last_error_);
  socket_ = std::move(socket);
  Result<void> started = start();
  if (started) flush();
  return started;
}

void Stream::give_up_attempt(int error) {
  close();
  unsent_.insert(unsent_.begin(), unanswered_.begin(), unanswered_.end());
  unanswered_.clear();
  last_error_ = error;
  write_error_ = burst_frames_ = 0;
  full_ = false;
}

bool Stream::is_unanswered() {
  if (!answered_ && !unanswered_.empty() && unacknowledged_bytes() < unanswered_.size()) {
    answered_ = true;
    unanswered_ = std::vector<std::byte>{};
  }
  return !answered_;
}

void Stream::keep_unanswered(std::span<const std::byte> first, std::span<const std::byte> second, std::size_t sent) {
  first = first.first(std::min(sent, first.size()));
  second = second.first(sent - first.size());
  unanswered_.insert(unanswered_.end(), first.begin(), first.end());
  unanswered_.insert(unanswered_.end(), second.begin(), second.end());
  is_unanswered();
}

bool Stream::is_connected() const { return socket_ && info_of(socket_).tcpi_state != TCP_SYN_SENT; }

void Stream::update_events() {
  sockets_.change(socket_.get(), (paused_ ? 0U : EPOLLIN) | (full_ ? EPOLLOUT : 0U), *this);
}

bool Stream::on_ready(std::uint32_t events) {
  if (!socket_) return false;
  const bool became_writable = full_ && (events & EPOLLOUT) != 0;
  if (became_writable) {
    full_ = false;
    update_events();
    flush();  // what is sent again has no frame that waits for it
  }
  const bool came = (events & ~EPOLLOUT) != 0 && read();
  return came || became_writable;
}

void Stream::prepend(std::span<const std::byte> bytes) { unsent_.insert(unsent_.end(), bytes.begin(), bytes.end()); }

// An error is left for the reading side to report, because the peer's goodbye may still be waiting there.
std::size_t Stream::send(std::span<const std::byte> first, std::span<const std::byte> second) {
  if (full_ || write_error_ != 0 || !socket_) return 0;
  iovec parts[] = {{const_cast<std::byte*>(first.data()), first.size()},
                   {const_cast<std::byte*>(second.data()), second.size()}};
  const msghdr message{.msg_iov = parts, .msg_iovlen = 2};
  const ssize_t count = second.empty() ? ::send(socket_.get(), first.data(), first.size(), MSG_NOSIGNAL)
                                       : ::sendmsg(socket_.get(), &message, MSG_NOSIGNAL);
  if (count < 0 && errno != EAGAIN) {
    if (errno == EFAULT) owner_.on_bad_buffer("a send buffer cannot be read");
    write_error_ = errno;
    ::shutdown(socket_.get(), SHUT_RD);  // so that the reading side comes to an end, whatever the error
    return 0;
  }
  const std::size_t sent = std::max<ssize_t>(count, 0);
  if (!answered_) [[unlikely]]
    keep_unanswered(first, second, sent);
  if (sent > 0) may_be_in_flight_ = true;
  if (sent < first.size() + second.size()) {
    full_ = true;
    update_events();
  }
  return sent;
}

bool Stream::flush() {
  if (unsent_.empty()) return true;
  unsent_.erase(unsent_.begin(), unsent_.begin() + static_cast<std::ptrdiff_t>(send(unsent_, {})));
  if (unsent_.empty()) unsent_.shrink_to_fit();
  return unsent_.empty();
}

// The first frame with the flag goes at once, so whatever the kernel later holds back waits for a prompt ACK.
void Stream::follow_burst(FrameHeader& header) {
  const bool follows = header.payload_bytes() <= tuning.tcp.max_coalesced_bytes &&
                       monotonic_ns() - last_sent_ns_ < tuning.tcp.burst_gap_ns;
  const bool was_coalescing = burst_frames_ > tuning.tcp.min_burst_frames;
  burst_frames_ = follows ? std::min(burst_frames_ + 1, tuning.tcp.min_burst_frames + 1) : 0;
  wants_prompt_ack(header) = burst_frames_ >= tuning.tcp.min_burst_frames ? 1 : 0;
  const bool coalescing = burst_frames_ > tuning.tcp.min_burst_frames;
  if (coalescing != was_coalescing) set_option(socket_, TCP_NODELAY, coalescing ? 0 : 1);
}

bool Stream::write(OutgoingFrame& frame) {
  if (!flush()) return false;
  if (frame.written == 0) follow_burst(frame.header);
  const bool done = write_rest(frame);
  last_sent_ns_ = monotonic_ns();
  return done;
}

// If the kernel takes only a part, the rest goes as soon as the socket is writable.
bool Stream::try_write(const FrameHeader& header) {
  OutgoingFrame frame{header};
  if (!flush() || full_ || !socket_ || write(frame)) return frame.written != 0;
  const bool has_begun = unsent_.size() < sizeof header;
  if (!has_begun) unsent_.clear();
  return has_begun;
}

bool Stream::write_rest(OutgoingFrame& frame) {
  const std::uint64_t bytes = frame.header.payload_bytes();
  if (frame.data.layout != nullptr || bytes <= tuning.tcp.packed_frame_bytes) return write_packed(frame);
  const std::span<const std::byte> header = std::as_bytes(std::span{&frame.header, 1});
  const std::span<const std::byte> payload{frame.data.base + frame.offset, bytes};
  frame.written += frame.written < header.size() ? send(header.subspan(frame.written), payload)
                                                 : send(payload.subspan(frame.written - header.size()), {});
  return frame.written == header.size() + bytes;
}

// Here `written` also counts what waits in `unsent_`, so that no piece is packed twice.
bool Stream::write_packed(OutgoingFrame& frame) {
  const std::uint64_t bytes = frame.header.payload_bytes();
  while (frame.written < sizeof frame.header + bytes) {
    const std::size_t header_bytes = frame.written == 0 ? sizeof frame.header : 0;
    const std::uint64_t packed = frame.written + header_bytes - sizeof frame.header;
    const std::span<std::byte> piece{write_staging + piece_alignment, std::min(staging_bytes, bytes - packed)};
    std::memcpy(piece.data() - header_bytes, &frame.header, header_bytes);
    frame.data.pack(frame.offset + packed, piece);

    const std::span<const std::byte> all{piece.data() - header_bytes, header_bytes + piece.size()};
    frame.written += all.size();
    if (const std::size_t sent = send(all, {}); sent < all.size()) {
      prepend(all.subspan(sent));
      return false;
    }
  }
  return true;
}

std::size_t Stream::unacknowledged_bytes() const {
  int queued = 0;
  ::ioctl(socket_.get(), SIOCOUTQ, &queued);
  return queued;
}

bool Stream::all_acknowledged() const { return !socket_ || write_error_ != 0 || unacknowledged_bytes() == 0; }

std::size_t Stream::receive(std::span<std::byte> room) {
  const ssize_t count = ::recv(socket_.get(), room.data(), room.size(), 0);
  if (count > 0) return count;
  if (count < 0 && errno == EAGAIN) return 0;
  const int error = count < 0 ? errno : write_error_;
  if (error == EFAULT) owner_.on_bad_buffer("a receive buffer cannot be written");
  if (may_pass(error) && is_unanswered()) {
    give_up_attempt(error);
    return 0;
  }
  close();
  owner_.on_end(*this, error != 0 ? std::strerror(error) : "the connection was closed");
  return 0;
}

bool Stream::read() {
  if (paused_ || !socket_) return false;
  const std::span<std::byte> direct = in_payload_ ? sink_.direct_room() : std::span<std::byte>{};
  std::size_t count = 0;
  if (direct.size() >= look_ahead_bytes) {
    count = receive(direct);
    if (count == 0) return !socket_;
    in_payload_ = count < sink_.left();
    sink_.advance(count);
  } else {
    const std::size_t kept = unparsed_.size();
    const std::size_t wanted = std::min(staging_bytes, look_ahead_bytes + (in_payload_ ? sink_.left() : 0));
    count = receive(std::span{read_staging}.subspan(kept, wanted - kept));
    if (count == 0) return !socket_;
    std::copy(unparsed_.begin(), unparsed_.end(), read_staging);
    parse({read_staging, kept + count});
  }
  last_sent_ns_ = 0;
  if (peer_coalesces_ && socket_) set_option(socket_, TCP_QUICKACK, acknowledge_once);
  owner_.on_traffic(*this);
  return true;
}

// Unless the stream is paused, what stays unparsed is shorter than a header or than piece_alignment.
void Stream::parse(std::span<const std::byte> bytes) {
  while (socket_ && !paused_) {
    if (in_payload_) {
      std::size_t count = std::min<std::uint64_t>(bytes.size(), sink_.left());
      in_payload_ = count < sink_.left();
      if (in_payload_ && sink_.direct_room().empty()) count -= count % piece_alignment;
      if (count == 0) break;
      sink_.absorb(bytes.first(count));
      bytes = bytes.subspan(count);
      continue;
    }
    FrameHeader header;
    if (bytes.size() < sizeof header) break;
    std::memcpy(&header, bytes.data(), sizeof header);
    bytes = bytes.subspan(sizeof header);
    peer_coalesces_ = wants_prompt_ack(header) != 0;
    if (is_marker(header.kind)) {
      owner_.on_marker(*this, header);
    } else {
      in_payload_ = header.payload_bytes() > 0;
      sink_.begin(header);
    }
  }
  unparsed_.assign(bytes.begin(), bytes.end());
}

void Stream::pause() {
  paused_ = true;
  update_events();
}

void Stream::resume() {
  if (!std::exchange(paused_, false)) return;
  update_events();
  parse(std::exchange(unparsed_, {}));
}

std::int64_t Stream::silence_ns(std::int64_t now_ns) {
  if (!socket_ || !may_be_in_flight_) return 0;
  const tcp_info info = info_of(socket_);
  // A peer that has no memory for our data has it sent again and again, but answers each time.
  const bool data_is_unanswered = info.tcpi_retransmits > 0 && info.tcpi_last_ack_recv > info.tcpi_last_data_sent;
  if (!data_is_unanswered && info.tcpi_probes < 2) {
    silent_since_ns_ = 0;
    may_be_in_flight_ = !all_acknowledged();
    return 0;
  }
  // The silence that an earlier call found may have ended while the program computed.
  if (silent_since_ns_ == 0 || silent_since_ns_ < now_ns - (info.tcpi_last_ack_recv * millisecond_ns)) {
    silent_since_ns_ = now_ns;
  }
  return now_ns - silent_since_ns_;
}

}  // namespace mpid::transport
