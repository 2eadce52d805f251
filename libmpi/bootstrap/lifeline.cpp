#include "libmpi/bootstrap/lifeline.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <memory>

#include "libmpi/bootstrap/singleton.hpp"
#include "libmpi/support/blocked_signals.hpp"

namespace mpid::bootstrap {
namespace {

constexpr int connect_timeout_s = 20;
constexpr int probe_interval_s = 10;  // a node that answers none of so many probes is lost
constexpr int probes = 5;
constexpr useconds_t launchers_turn_us = 500'000;

Lifeline* of_this_process = nullptr;

// A socket on which `call` has succeeded with that address, or none.
Fd socket_with(int (*call)(int, const sockaddr*, socklen_t), const std::string& address, const std::string& port) {
  const addrinfo wanted{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(address.c_str(), port.c_str(), &wanted, &found) != 0) return {};
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owner{found, &::freeaddrinfo};
  Fd socket{::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  const timeval timeout{.tv_sec = connect_timeout_s};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  return call(socket.get(), found->ai_addr, found->ai_addrlen) == 0 ? std::move(socket) : Fd{};
}

void set_option(const Fd& socket, int level, int option, int value) {
  ::setsockopt(socket.get(), level, option, &value, sizeof value);
}

}  // namespace

std::string Lifeline::listen(const std::string& address) {
  of_this_process = this;
  ::pthread_atfork(nullptr, nullptr, [] { of_this_process->listener_.reset(); });  // a child may outlive its rank
  listener_ = socket_with(::bind, address, "0");
  sockaddr_storage bound{};
  socklen_t bytes = sizeof bound;
  std::array<char, NI_MAXSERV> port{};
  if (::listen(listener_.get(), SOMAXCONN) == 0 &&
      ::getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&bound), &bytes) == 0) {
    ::getnameinfo(reinterpret_cast<sockaddr*>(&bound), bytes, nullptr, 0, port.data(), port.size(), NI_NUMERICSERV);
  }
  ::fcntl(listener_.get(), F_SETFL, O_NONBLOCK);
  return address + '/' + port.data();
}

void Lifeline::watch(const std::string& whereabouts, bool may_start_thread, OnDeath on_death) {
  const BlockedSignals blocked;
  const std::size_t slash = whereabouts.find('/');
  next_ = socket_with(::connect, whereabouts.substr(0, slash), whereabouts.substr(slash + 1));
  if (!next_) return;
  on_death_ = std::move(on_death);
  set_option(next_, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(next_, IPPROTO_TCP, TCP_KEEPIDLE, probe_interval_s);
  set_option(next_, IPPROTO_TCP, TCP_KEEPINTVL, probe_interval_s);
  set_option(next_, IPPROTO_TCP, TCP_KEEPCNT, probes);
  const auto main = [](void* /*unused*/) -> void* {
    ::pthread_setname_np(::pthread_self(), "mpi-lifeline");
    of_this_process->await_end(0);
    return nullptr;
  };
  pthread_t thread{};
  has_thread_ = may_start_thread && ::pthread_create(&thread, nullptr, main, nullptr) == 0;
  if (has_thread_) ::pthread_detach(thread);
}

void Lifeline::check() {
  if (!has_thread_ && next_) await_end(MSG_DONTWAIT | MSG_PEEK);
}

// A launcher that notices too knows how the rank ended, and should be the one to say so.
void Lifeline::await_end(int flags) {
  Ending ending{};
  const ssize_t count = TEMP_FAILURE_RETRY(::recv(next_.get(), &ending, sizeof ending, flags));
  const int error = count < 0 ? errno : 0;
  if (ending.kind == Ending::finalized || error == EAGAIN || error == EBADF) return;
  if (ending.kind != Ending::reported) {
    ::usleep(launchers_turn_us);
    on_death_(error == 0 || error == ECONNRESET ? "it has ended without calling MPI_Finalize"
                                                : "its node does not answer");
  }
  let_go(ending);
  flush_standard_streams();
  ::_exit(ending.status);
}

void Lifeline::let_go(Ending ending) {
  while (const Fd watcher{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)})
    ::send(watcher.get(), &ending, sizeof ending, MSG_NOSIGNAL);
}

}  // namespace mpid::bootstrap
