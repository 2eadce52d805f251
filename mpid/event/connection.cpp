#include "mpid/event/connection.hpp"

#include <endian.h>
#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <deque>
#include <optional>
#include <utility>

namespace mpid {
namespace {

constexpr std::size_t header_bytes = 4;
constexpr std::size_t max_descriptors = 8;         // with one frame
constexpr std::size_t max_read_bytes = 256 << 10;  // so that a frame's header alone cannot make us allocate much
constexpr int frames_per_turn = 16;

struct alignas(cmsghdr) ControlBuffer {
  std::array<char, CMSG_SPACE(max_descriptors * sizeof(int))> bytes{};
};

ssize_t send_bytes(int socket, std::string_view bytes, const std::vector<Fd>& descriptors) {
  iovec part{const_cast<char*>(bytes.data()), bytes.size()};
  msghdr message{.msg_iov = &part, .msg_iovlen = 1};
  ControlBuffer control;
  if (const std::size_t count = std::min(descriptors.size(), max_descriptors); count > 0) {
    message.msg_control = control.bytes.data();
    message.msg_controllen = CMSG_SPACE(count * sizeof(int));
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(count * sizeof(int));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    for (std::size_t i = 0; i < count; ++i) {
      const int descriptor = descriptors[i].get();
      std::memcpy(CMSG_DATA(header) + (i * sizeof(int)), &descriptor, sizeof(int));
    }
  }
  return ::sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

// Appends at most `wanted` bytes, and the descriptors that come with them. Returns what recvmsg does.
ssize_t receive_bytes(int socket, std::size_t wanted, std::string& bytes, std::vector<Fd>& descriptors) {
  const std::size_t before = bytes.size();
  bytes.resize(before + wanted);
  iovec part{bytes.data() + before, wanted};
  ControlBuffer control;
  msghdr message{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = control.bytes.data(), .msg_controllen = control.bytes.size()};
  const ssize_t count = ::recvmsg(socket, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);
  bytes.resize(before + static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  if (count <= 0) return count;
  for (cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr; header = CMSG_NXTHDR(&message, header)) {
    if (header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS) continue;
    for (std::size_t offset = 0; CMSG_LEN(offset) < header->cmsg_len; offset += sizeof(int)) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(header) + offset, sizeof number);
      Fd descriptor{number};
      if (descriptors.size() < max_descriptors) descriptors.push_back(std::move(descriptor));
    }
  }
  return count;
}

class SocketConnection final : public UnixConnection {
 public:
  SocketConnection(Loop& loop, Fd socket) : loop_(loop), socket_(std::move(socket)) {
    ::fcntl(socket_.get(), F_SETFL, O_NONBLOCK);
    watch_.emplace(loop, socket_.get());
  }

  void start(Handlers handlers, std::size_t max_frame_bytes) override {
    handlers_ = std::make_shared<Handlers>(std::move(handlers));
    max_frame_bytes_ = max_frame_bytes;
    await_input();
  }

  void send(std::string frame) override { send_with(std::move(frame), {}); }

  void send_with(std::string frame, std::vector<Fd> descriptors) override {
    if (!watch_) return;
    const std::uint32_t size = htole32(static_cast<std::uint32_t>(frame.size()));
    frame.insert(0, reinterpret_cast<const char*>(&size), header_bytes);
    queued_bytes_ += frame.size();
    outgoing_.push_back({std::move(frame), std::move(descriptors)});
    if (outgoing_.size() == 1) flush();
  }

  std::size_t queued_bytes() const override { return queued_bytes_; }
  std::size_t received_bytes() const override { return received_bytes_; }

  void pause_reading(bool paused) override {
    if (std::exchange(paused_, paused) && !paused) await_input();
  }

  std::vector<Fd> take_descriptors() override { return std::exchange(descriptors_, {}); }

  Fd release() override {
    watch_.reset();
    return std::move(socket_);
  }

 private:
  struct Outgoing {
    std::string bytes;
    std::vector<Fd> descriptors;
    std::size_t sent_bytes = 0;
  };

  bool reading() const { return watch_ && handlers_ && !paused_ && !closed_; }

  void await_input() {
    if (reading()) watch_->when_readable([this] { read_frames(); });
  }

  void read_frames() {
    const Lifetime::Witness alive = lifetime_.witness();
    for (int frames = 0; frames < frames_per_turn && reading(); ++frames) {
      const Result<bool> complete = read_frame();
      const std::shared_ptr<Handlers> handlers = handlers_;  // they may be replaced while they run
      if (!complete) {
        closed_ = true;
        if (handlers->on_closed) handlers->on_closed(complete.error());
        return;
      }
      if (!*complete) break;
      header_.clear();
      if (std::string frame = std::exchange(body_, {}); handlers->on_frame) handlers->on_frame(std::move(frame));
      if (alive.expired()) return;
      descriptors_.clear();
    }
    await_input();
  }

  Result<bool> read_frame() {
    if (Result<bool> complete = fill(header_, header_bytes); !complete || !*complete) return complete;
    std::uint32_t size = 0;
    std::memcpy(&size, header_.data(), header_bytes);
    size = le32toh(size);
    if (size > max_frame_bytes_)
      return make_error("a frame of {} bytes is past the limit of {}", size, max_frame_bytes_);
    return fill(body_, size);
  }

  Result<bool> fill(std::string& bytes, std::size_t size) {
    while (bytes.size() < size) {
      const std::size_t wanted = std::min(size - bytes.size(), max_read_bytes);
      const ssize_t count = receive_bytes(socket_.get(), wanted, bytes, descriptors_);
      if (count == 0) return Error{"the connection was closed"};
      if (count < 0) return errno == EAGAIN ? Result<bool>{false} : errno_error("receive");
      received_bytes_ += static_cast<std::size_t>(count);
    }
    return true;
  }

  void flush() {
    while (!outgoing_.empty()) {
      Outgoing& next = outgoing_.front();
      const std::string_view rest = std::string_view{next.bytes}.substr(next.sent_bytes);
      const ssize_t count = send_bytes(socket_.get(), rest, next.descriptors);
      if (count < 0 && errno == EAGAIN) {
        watch_->when_writable([this] { flush(); });
        return;
      }
      if (count < 0) {
        give_up_sending();
        return;
      }
      next.descriptors.clear();
      next.sent_bytes += static_cast<std::size_t>(count);
      queued_bytes_ -= static_cast<std::size_t>(count);
      if (next.sent_bytes == next.bytes.size()) outgoing_.pop_front();
    }
    announce_drained();
  }

  // The reader reports the end, after it has delivered the peer's last frames.
  void give_up_sending() {
    outgoing_.clear();
    queued_bytes_ = 0;
    ::shutdown(socket_.get(), SHUT_RDWR);
  }

  void announce_drained() {
    if (std::exchange(drain_posted_, true)) return;
    loop_.post(lifetime_, [this] {
      drain_posted_ = false;
      const std::shared_ptr<Handlers> handlers = handlers_;
      if (watch_ && outgoing_.empty() && handlers && handlers->on_drained) handlers->on_drained();
    });
  }

  Loop& loop_;
  Fd socket_;
  std::optional<Watch> watch_;  // none once released
  std::shared_ptr<Handlers> handlers_;
  std::size_t max_frame_bytes_ = 0;
  bool paused_ = false;
  bool closed_ = false;
  bool drain_posted_ = false;

  std::string header_;
  std::string body_;
  std::vector<Fd> descriptors_;
  std::deque<Outgoing> outgoing_;
  std::size_t queued_bytes_ = 0;
  std::size_t received_bytes_ = 0;
  Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<UnixConnection> UnixConnection::adopt(Loop& loop, Fd socket) {
  return std::make_unique<SocketConnection>(loop, std::move(socket));
}

}  // namespace mpid
