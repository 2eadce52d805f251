#include "libmpi/bootstrap/supervised.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <cstdio>
#include <cstring>

#include "libmpi/bootstrap/crash_handler.hpp"
#include "libmpi/bootstrap/environment.hpp"
#include "libmpi/bootstrap/exit_status.hpp"
#include "libmpi/bootstrap/singleton.hpp"
#include "mpid/base/wire_codec.hpp"

namespace mpid::bootstrap {
namespace {

Result<SupervisorAddress> address_of(std::string_view name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (name.size() >= sizeof address.sun_path) return Error{"its name is too long"};
  name.copy(address.sun_path + 1, name.size());
  return SupervisorAddress{address, static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size())};
}

Result<Fd> dial(const SupervisorAddress& supervisor) {
  Fd socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  if (!socket) return errno_error("socket");
  while (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&supervisor.address), supervisor.bytes) < 0) {
    if (errno != EINTR) return errno_error("connect");
  }
  ucred peer{};
  socklen_t peer_bytes = sizeof peer;
  if (::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &peer_bytes) < 0) return errno_error("SO_PEERCRED");
  if (peer.uid != ::geteuid()) return make_error("it belongs to uid {}", peer.uid);
  return socket;
}

class Supervised final : public Launcher {
 public:
  explicit Supervised(Fd socket) : socket_(std::move(socket)) {}

  Result<wire::Frame> greet(std::uint64_t world, std::uint32_t rank) {
    send(wire::Hello{.version = wire::version, .world = world, .rank = rank});
    for (;;) {
      Result<std::optional<wire::Frame>> frame = wire::take_frame(received_);
      if (!frame) return frame.error();
      if (std::optional<wire::Frame>& whole = *frame; whole) return std::move(*whole);
      receive(0);
    }
  }

  bool supervised() const override { return true; }
  int socket() const override { return closed_ ? -1 : socket_.get(); }

  void read_mail() override {
    while (true) {
      Result<std::optional<wire::Frame>> frame = wire::take_frame(received_);
      if (!frame) exit_without_supervisor();
      if (const std::optional<wire::Frame>& whole = *frame; whole) {
        dispatch(*whole);
      } else if (!receive(MSG_DONTWAIT)) {
        return;
      }
    }
  }

  void publish_endpoint(std::string content) override { send(wire::Endpoint{welcome.rank, std::move(content)}); }
  void find_endpoint(std::uint32_t rank) override { send(wire::FindEndpoint{rank}); }
  void ask(const wire::Spawn& question) override { send(question); }
  void ask(const wire::Name& question) override { send(question); }
  void warn(const wire::Warning& warning) override { send(warning); }
  void finalize() override { send(wire::Finalize{}); }
  void announce(const wire::Interruption& interruption) override { send(interruption); }
  void propose(const wire::Proposal& proposal) override { send(proposal); }
  void send_snapshot(const std::string& fields) override {
    send_frame(wire::encode_frame({wire::Kind::snapshot, fields}));
  }

  void report_lost_link(wire::LinkFailed failure) override {
    failure.goes_on = true;
    send(std::move(failure));
  }

  void report_and_exit(const wire::Abort& abort) override { send_last(abort); }
  void report_and_exit(const wire::LinkFailed& failure) override { send_last(failure); }

 private:
  [[noreturn]] void exit_without_supervisor() const {
    std::fprintf(stderr, "mpid: rank %u exits: its job's supervisor is gone\n", welcome.rank);
    ::_exit(ended_by_mpid_status);
  }

  template <class Message>
  void send(Message message) {
    send_frame(wire::encode(std::move(message)));
  }

  void send_frame(const std::string& frame) {
    for (std::size_t sent = 0; sent < frame.size();) {
      const ssize_t count = ::send(socket_.get(), frame.data() + sent, frame.size() - sent, MSG_NOSIGNAL);
      if (count < 0 && errno != EINTR) exit_without_supervisor();
      if (count > 0) sent += count;
    }
  }

  // Waits to be killed, because the supervisor could notice an exit before it reads the message, and would then report
  // the wrong cause. The wait does not read the socket, since other threads may still do so.
  template <class Message>
  [[noreturn]] void send_last(const Message& message) {
    flush_standard_streams();
    send(message);
    pollfd end{.fd = socket_.get(), .events = POLLRDHUP};
    while (::poll(&end, 1, -1) < 0 && errno == EINTR) {
    }
    ::_exit(ended_by_mpid_status);  // the supervisor hangs up on a rank that has had its signal already
  }

  // Returns whether anything came.
  bool receive(int flags) {
    char bytes[4096];
    alignas(cmsghdr) char control[CMSG_SPACE(2 * sizeof(int))];
    iovec part{bytes, sizeof bytes};
    msghdr message{.msg_iov = &part, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    ssize_t count = 0;
    do {
      count = ::recvmsg(socket_.get(), &message, flags | MSG_CMSG_CLOEXEC);
    } while (count < 0 && errno == EINTR);
    if (count < 0 && errno == EAGAIN) return false;
    if (count <= 0) {
      if (!released) exit_without_supervisor();
      closed_ = true;
      return false;
    }
    if (const cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr && header->cmsg_type == SCM_RIGHTS) {
      int descriptors[] = {-1, -1};
      std::memcpy(descriptors, CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
      segment.reset(descriptors[0]);
      recording.reset(descriptors[1]);
    }
    received_.append(bytes, count);
    return true;
  }

  void dispatch(const wire::Frame& frame) {
    if (frame.kind == wire::Kind::released) released = true;
    if (frame.kind == wire::Kind::survey) survey = frame.fields;
    if (frame.kind == wire::Kind::endpoint) deliver<wire::Endpoint>(frame, on_endpoint);
    if (frame.kind == wire::Kind::answer) deliver<wire::Answer>(frame, on_answer);
    if (frame.kind == wire::Kind::loss || frame.kind == wire::Kind::interruption || frame.kind == wire::Kind::decision)
      on_news(frame);
  }

  template <class Message>
  void deliver(const wire::Frame& frame, const std::function<void(const Message&)>& handler) {
    const Result<Message> message = wire::decode_fields<Message>(frame.fields);
    if (!message) exit_without_supervisor();
    handler(*message);
  }

  Fd socket_;
  bool closed_ = false;
  std::string received_;
};

}  // namespace

Result<std::unique_ptr<Launcher>> join_supervisor(const char* socket_name) {
  const Result<SupervisorAddress> address = address_of(socket_name);
  Result<Fd> socket = address ? dial(*address) : address.error();
  if (!socket) {
    return socket.error().context("cannot reach the supervisor that {} names (unset it to run alone)",
                                  wire::supervisor_variable);
  }
  const Result<std::uint64_t> world = number_in(wire::world_variable);
  const Result<std::uint64_t> rank = number_in(wire::rank_variable, 0, UINT32_MAX);
  if (!world || !rank) return (world ? rank : world).error().context("cannot tell which rank this process is");
  auto launcher = std::make_unique<Supervised>(std::move(*socket));
  const Result<wire::Frame> reply = launcher->greet(*world, static_cast<std::uint32_t>(*rank));
  if (!reply) return reply.error().context("the supervisor's reply");
  if (reply->kind == wire::Kind::run_alone) return run_as_singleton();
  if (reply->kind != wire::Kind::welcome) {
    const Result<wire::Answer> refusal = wire::decode_fields<wire::Answer>(reply->fields);
    return refusal ? Error{refusal->text} : refusal.error();
  }
  Result<wire::Welcome> welcome = wire::decode_fields<wire::Welcome>(reply->fields);
  if (!welcome) return welcome.error().context("the supervisor's reply");
  if (!launcher->segment) return Error{"no descriptor is free for the job's shared memory: raise `ulimit -n`"};
  launcher->welcome = std::move(*welcome);
  ::prctl(PR_SET_PTRACER, launcher->welcome.supervisor_pid);  // or Yama would refuse other ranks and mpid-stacks
  report_crashes(*address, {.world = *world, .rank = launcher->welcome.rank});
  return std::unique_ptr<Launcher>{std::move(launcher)};
}

}  // namespace mpid::bootstrap
