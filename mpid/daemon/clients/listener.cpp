#include "mpid/daemon/clients/listener.hpp"

#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "mpid/daemon/storage.hpp"
#include "mpid/event/unix_socket.hpp"
#include "mpid/service/service_manager.hpp"

namespace mpid {
namespace {

using namespace std::chrono_literals;

Result<protocol::Account> account_of_peer(const Fd& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0) return errno_error("SO_PEERCRED");
  std::vector<gid_t> groups;
  size = 0;
  while (::getsockopt(socket.get(), SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) < 0) {
    if (errno != ERANGE) return errno_error("SO_PEERGROUPS");
    groups.resize(size / sizeof(gid_t));
  }
  protocol::Account account;
  account.set_uid(peer.uid);
  account.set_gid(peer.gid);
  account.mutable_groups()->Add(groups.begin(), groups.end());
  return account;
}

Result<Fd> listen_anew(const std::string& path) {
  if (const std::size_t slash = path.rfind('/'); slash != std::string::npos && slash > 0) {
    if (Result<void> made = make_folders(path.substr(0, slash), 0755); !made) return made.error();
  }
  if (struct stat existing{}; ::lstat(path.c_str(), &existing) == 0) {
    if (!S_ISSOCK(existing.st_mode)) return make_error("{} exists, and is not a socket", path);
    if (const Result<Fd> probe = connect_unix(path); probe || probe.error().error_number() != ECONNREFUSED) {
      return make_error("another mpid is listening on {}", path);
    }
    ::unlink(path.c_str());
  }
  Result<Fd> socket = listen_unix(path);
  // Access is checked for each request, which gives a clearer error than a file mode would.
  if (socket && ::chmod(path.c_str(), 0666) < 0) return errno_error("open {} to all users", path);
  return socket;
}

}  // namespace

Result<std::unique_ptr<ClientListener>> ClientListener::open(Loop& loop, const std::string& path, Client::Serve serve) {
  if (Fd activated = ServiceManager::take_activated_socket(path)) {
    return std::make_unique<ClientListener>(loop, std::move(activated), "", std::move(serve));
  }
  Result<Fd> socket = listen_anew(path);
  if (!socket) return socket.error().context("socket");
  return std::make_unique<ClientListener>(loop, std::move(*socket), path, std::move(serve));
}

ClientListener::ClientListener(Loop& loop, Fd socket, std::string own_path, Client::Serve serve)
    : loop_(loop),
      socket_(std::move(socket)),
      own_path_(std::move(own_path)),
      serve_(std::move(serve)),
      watch_(loop, socket_.get()),
      retry_(loop) {
  wait();
}

ClientListener::~ClientListener() {
  if (!own_path_.empty()) ::unlink(own_path_.c_str());
}

void ClientListener::stop_accepting() {
  watch_.cancel();
  retry_.cancel();
}

bool ClientListener::has_clients() const {
  return std::ranges::any_of(callers_,
                             [](const auto& entry) { return entry.second.clients > entry.second.following.size(); });
}

void ClientListener::wait() {
  watch_.when_readable([this] { accept(); });
}

void ClientListener::accept() {
  Fd socket{::accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)};
  if (!socket && errno != EAGAIN) return retry_.start(100ms, [this] { wait(); });  // out of descriptors
  wait();
  if (!socket) return;
  if (const Result<protocol::Account> account = account_of_peer(socket)) welcome(std::move(socket), *account);
}

// Limits the concurrent replies with the whole history, since each takes megabytes until its client has read it.
void ClientListener::serve_in_turn(Client& client, const protocol::Request& request) {
  if (request.has_attach() && !request.attach().to_inspect()) {
    std::set<const Client*>& following = callers_[client.account().uid()].following;
    if (following.size() >= max_followers_of_user)
      return client.refuse(
          make_error("{} of your clients wait for jobs here, which is the limit", max_followers_of_user));
    following.insert(&client);
  }
  if (!request.list_jobs().all()) return serve_(client, request);
  if (auto& served = callers_[client.account().uid()].getting_history; served.size() < max_histories_of_user) {
    served.insert(&client);
    return serve_(client, request);
  }
  const auto later = std::make_shared<Timer>(loop_);
  later->start(100ms, [this, &client, request] { serve_in_turn(client, request); });
  client.await(later);
}

void ClientListener::welcome(Fd socket, const protocol::Account& account) {
  const std::uint32_t uid = account.uid();
  const auto position = clients_.emplace(clients_.end());
  const auto serve = std::bind_front(&ClientListener::serve_in_turn, this);
  *position = std::make_unique<Client>(loop_, std::move(socket), account, serve, [this, position, uid] {
    callers_[uid].getting_history.erase(position->get());
    callers_[uid].following.erase(position->get());
    if (--callers_[uid].clients == 0) callers_.erase(uid);
    clients_.erase(position);
  });
  if (Caller& caller = callers_[uid]; ++caller.clients - caller.following.size() > max_clients_of_user) {
    (*position)->refuse(
        make_error("mpid is serving {} requests of uid {}, which is the limit", max_clients_of_user, uid));
  } else if (::geteuid() != 0 && uid != ::geteuid()) {
    (*position)->refuse(make_error("this mpid runs as uid {}, and serves no other user", ::geteuid()));
  }
}

}  // namespace mpid
