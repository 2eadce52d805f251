#include "mpictl/own_jobs/job_sockets.hpp"

#include <pwd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>
#include <set>

#include "mpid/base/file.hpp"
#include "mpid/base/hash.hpp"
#include "mpid/base/text.hpp"
#include "mpid/launch/job_id.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_table_bytes = std::size_t{256} << 20;

// A socket's name is this, a hash of $MPID_SOCKET, a slash and the job's id.
std::string common_prefix() { return fmt::format("mpid-job/{}/", ::geteuid()); }

std::string own_prefix() {
  const char* daemon = std::getenv("MPID_SOCKET");
  return fmt::format("{}{:x}/", common_prefix(), stable_hash(daemon != nullptr ? daemon : ""));
}

std::set<std::string> names_with(const std::string& prefix) {
  const Result<std::string> table = read_file("/proc/net/unix", max_table_bytes);
  std::set<std::string> names;
  if (!table) return names;
  for (const std::string_view word : split(*table, " \n")) {
    if (word.starts_with('@') && word.substr(1).starts_with(prefix)) names.emplace(word.substr(1));
  }
  return names;
}

bool with_address(int (*call)(int, const sockaddr*, socklen_t), const Fd& socket, const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t bytes =
      offsetof(sockaddr_un, sun_path) + 1 + name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), static_cast<socklen_t>(bytes)) == 0;
}

}  // namespace

Fd listen_for_own_job(const std::string& job) {
  Fd socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!with_address(::bind, socket, own_prefix() + job) || ::listen(socket.get(), SOMAXCONN) < 0) socket.reset();
  return socket;
}

bool is_own_user(const Fd& connection) {
  ucred peer{};
  socklen_t bytes = sizeof peer;
  return ::getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &bytes) == 0 && peer.uid == ::geteuid();
}

std::vector<std::string> own_job_ids() {
  const std::string prefix = own_prefix();
  std::vector<std::string> ids;
  for (const std::string& name : names_with(prefix)) {
    if (is_job_id(name.substr(prefix.size()))) ids.push_back(name.substr(prefix.size()));
  }
  return ids;
}

Fd dial_own_job(const std::string& job, std::chrono::seconds timeout) {
  for (const std::string& name : names_with(common_prefix())) {
    if (!name.ends_with('/' + job)) continue;
    Fd socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    const timeval limit{.tv_sec = timeout.count()};
    ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    if (with_address(::connect, socket, name) && is_own_user(socket)) return socket;
  }
  return {};
}

protocol::JobInfo own_job(const std::string& id) {
  protocol::JobInfo job;
  job.set_id(id);
  job.set_uid(::geteuid());
  if (const passwd* user = ::getpwuid(::geteuid())) job.set_user(user->pw_name);
  return job;
}

}  // namespace mpid
