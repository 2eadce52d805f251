#include "mpictl/daemon_client.hpp"

#include <endian.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "mpictl/own_jobs/job_sockets.hpp"
#include "mpid/base/text.hpp"
#include "mpid/config/configuration.hpp"
#include "mpid/event/unix_socket.hpp"
#include "mpid/launch/supervisor_process.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {
namespace {

constexpr const char* usual_socket = "/run/mpid/mpid.sock";
constexpr std::chrono::seconds timeout{15};  // a busy daemon sends heartbeats far more often
constexpr std::size_t max_reply_bytes = std::size_t{256} << 20;

Result<Fd> dial(const std::string& path) {
  Result<Fd> socket = connect_unix(path, timeout);
  if (socket) return socket;
  return Error{"mpid does not answer at " + printable(socket.error().message()), socket.error().error_number()};
}

bool is_absent(const Result<Fd>& socket) { return !socket && socket.error().error_number() == ENOENT; }

// Errors are ignored here and reported when the answer is read, since the daemon may have sent a refusal before it
// closed.
void send_frame(const Fd& daemon, std::string frame) {
  const std::uint32_t size = htole32(static_cast<std::uint32_t>(frame.size()));
  frame.insert(0, reinterpret_cast<const char*>(&size), sizeof size);
  for (std::string_view rest = frame; !rest.empty();) {
    const ssize_t sent = ::send(daemon.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) rest.remove_prefix(static_cast<std::size_t>(sent));
  }
}

Result<void> receive(const Fd& daemon, void* buffer, std::size_t size) {
  for (std::size_t filled = 0; filled < size;) {
    const ssize_t count = ::recv(daemon.get(), static_cast<char*>(buffer) + filled, size - filled, 0);
    if (count > 0) {
      filled += static_cast<std::size_t>(count);
    } else if (count == 0 || errno == ECONNRESET) {
      return Error{"mpid closed the connection before it answered; it may be restarting", ECONNRESET};
    } else if (errno == EAGAIN) {
      return make_error("mpid has not answered for {} s", timeout.count());
    } else if (errno != EINTR) {
      return errno_error("read mpid's answer");
    }
  }
  return {};
}

Result<protocol::Reply> receive_reply(const Fd& daemon) {
  const Error foreign{"what answers on mpid's socket does not speak its protocol"};
  std::uint32_t size = 0;
  if (Result<void> received = receive(daemon, &size, sizeof size); !received) return received.error();
  if (le32toh(size) > max_reply_bytes) return foreign;
  std::string frame(le32toh(size), '\0');
  if (Result<void> received = receive(daemon, frame.data(), frame.size()); !received) return received.error();
  protocol::Reply reply;
  if (!reply.ParseFromString(frame)) return foreign;
  return reply;
}

}  // namespace

Result<Fd> find_daemon() {
  if (const char* path = std::getenv("MPID_SOCKET"); path != nullptr && *path != '\0') return dial(path);
  Result<Fd> socket = dial(usual_socket);
  if (!is_absent(socket)) return socket;

  const Result<Configuration> configuration = load_configuration();
  if (!configuration) return configuration.error();
  const NodeSettings& node = configuration->settings.node;
  if (node.socket != usual_socket) socket = dial(node.socket);
  const bool is_installed =
      ::access((own_prefix() + "/bin/mpid").c_str(), F_OK) == 0;  // its settings outlive its package
  if (is_absent(socket) && (node.nodes.size() <= 1 || !is_installed)) return Fd{};
  return socket;
}

Result<Fd> require_daemon() {
  Result<Fd> daemon = find_daemon();
  if (daemon && !*daemon) {
    return make_error("this needs mpid, and none is running: {} does not exist, and MPID_SOCKET is not set",
                      usual_socket);
  }
  return daemon;
}

Result<Fd> find_keeper_of(const std::string& job) {
  if (Fd own = dial_own_job(job)) return own;
  Result<Fd> daemon = find_daemon();
  if (daemon && !*daemon) {
    return make_error("there is no job {} here; without mpid, a job is known only to its user and while it runs",
                      in_quotes(job));
  }
  return daemon;
}

Result<protocol::Reply> ask_daemon(const Fd& daemon, protocol::Request request) {
  request.set_version(protocol::version);
  send_frame(daemon, request.SerializeAsString());
  for (;;) {
    Result<protocol::Reply> reply = receive_reply(daemon);
    if (reply && reply->has_refusal()) return Error{reply->refusal()};
    if (!reply || reply->kind_case() != protocol::Reply::KIND_NOT_SET) return reply;
  }
}

Result<protocol::Reply> ask_daemon(protocol::Request request) {
  const std::string job = request.show_job() + request.cancel_job() + request.signal_job().job();  // one at most is set
  const Result<Fd> daemon = job.empty() ? require_daemon() : find_keeper_of(job);
  if (!daemon) return daemon.error();
  return ask_daemon(*daemon, std::move(request));
}

Result<int> order_daemon(protocol::Request request) {
  const Result<protocol::Reply> reply = ask_daemon(std::move(request));
  if (!reply) return reply.error();
  return 0;
}

}  // namespace mpid
