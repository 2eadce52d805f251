#include "libmpi/bootstrap/pmi_connection.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <tuple>

#include "mpid/base/text.hpp"

namespace mpid::bootstrap {
namespace {

constexpr std::size_t max_line_bytes = 64 << 10;

std::optional<std::string_view> value_in(std::string_view line, std::string_view key) {
  for (const std::string_view word : split(line, " \t")) {
    if (word.starts_with(key) && word.substr(key.size()).starts_with('=')) return word.substr(key.size() + 1);
  }
  return std::nullopt;
}

}  // namespace

Result<PmiConnection> PmiConnection::open(int socket) {
  int type = 0;
  socklen_t bytes = sizeof type;
  if (::getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &bytes) < 0) return errno_error("descriptor {}", socket);
  ::fcntl(socket, F_SETFD, FD_CLOEXEC);
  ::fcntl(socket, F_SETFL, ::fcntl(socket, F_GETFL) & ~O_NONBLOCK);

  PmiConnection connection;
  connection.socket_.reset(socket);
  Result<std::string> reply = connection.ask("cmd=init pmi_version=1 pmi_subversion=1");
  if (reply) reply = connection.ask("cmd=get_my_kvsname", "kvsname");
  if (!reply) return reply.error();
  connection.space_ = *reply;
  return connection;
}

Result<void> PmiConnection::send(std::string_view request) {
  const std::string line = std::string{request} + '\n';
  while (::send(socket_.get(), line.data(), line.size(), MSG_NOSIGNAL) < 0) {
    if (errno != EINTR) return errno_error("send");
  }
  return {};
}

Result<std::string> PmiConnection::next_line(int flags) {
  while (received_.find('\n') == std::string::npos) {
    if (received_.size() > max_line_bytes) return Error{"a reply is longer than 64 KiB"};
    char bytes[1024];
    const ssize_t count = ::recv(socket_.get(), bytes, sizeof bytes, flags);
    if (count < 0 && errno == EAGAIN) return std::string{};
    if (count < 0 && errno != EINTR) return errno_error("receive");
    if (count == 0) return Error{"the launcher has closed the connection"};
    if (count > 0) received_.append(bytes, count);
  }
  std::string line = received_.substr(0, received_.find('\n'));
  received_.erase(0, line.size() + 1);
  if (value_in(line, "cmd") != "barrier_out") return line;
  if (value_in(line, "rc").value_or("0") != "0") return make_error("a barrier has failed: {}", in_quotes(line));
  in_barrier_ = false;
  return std::string{};
}

Result<std::string> PmiConnection::ask(std::string_view request, std::string_view key) {
  if (const Result<void> sent = send(request); !sent) return sent.error();
  Result<std::string> line = std::string{};
  while (line && line->empty()) line = next_line(0);
  if (!line) return line;
  const std::optional<std::string_view> value = value_in(*line, key);
  if (value && value_in(*line, "rc").value_or("0") == "0") return std::string{*value};
  return make_error("the launcher answered {} with {}", in_quotes(request.substr(0, request.find(' '))),
                    in_quotes(*line));
}

Result<void> PmiConnection::put(std::string_view key, std::string_view value) {
  const Result<std::string> reply = ask(fmt::format("cmd=put kvsname={} key={} value={}", space_, key, value));
  if (!reply) return reply.error();
  return {};
}

Result<std::string> PmiConnection::get(std::uint32_t /*from_rank*/, std::string_view key) {
  return ask(fmt::format("cmd=get kvsname={} key={}", space_, key), "value");
}

Result<void> PmiConnection::enter_barrier() {
  in_barrier_ = true;
  return send("cmd=barrier_in");
}

Result<bool> PmiConnection::has_left_barrier() {
  if (const Result<std::string> line = next_line(MSG_DONTWAIT); !line) return line.error();
  return !in_barrier_;
}

Result<void> PmiConnection::barrier() {
  if (Result<void> entered = enter_barrier(); !entered) return entered;
  while (in_barrier_) {
    if (const Result<std::string> line = next_line(0); !line) return line.error();
  }
  return {};
}

Result<void> PmiConnection::finalize() {
  const Result<std::string> reply = ask("cmd=finalize");
  if (!reply) return reply.error();
  return {};
}

void PmiConnection::abort(int status) { std::ignore = send(fmt::format("cmd=abort exitcode={}", status)); }

}  // namespace mpid::bootstrap
