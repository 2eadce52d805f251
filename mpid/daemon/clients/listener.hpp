// The daemon's unix socket.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "mpid/daemon/clients/client.hpp"

namespace mpid {

class ClientListener {
 public:
  static constexpr std::size_t max_clients_of_user = 256;     // whose requests are not answered yet
  static constexpr std::size_t max_followers_of_user = 1000;  // besides those, the ones that wait for a job to start
  static constexpr std::size_t max_histories_of_user = 4;     // of those, the ones for `jobs --all`; others wait

  // Takes systemd's socket if there is one for `path`. It blocks.
  static Result<std::unique_ptr<ClientListener>> open(Loop& loop, const std::string& path, Client::Serve serve);

  ClientListener(Loop& loop, Fd socket, std::string own_path, Client::Serve serve);
  ~ClientListener();

  void stop_accepting();
  bool has_clients() const;  // but for followers, which ask again after a restart

 private:
  struct Caller {
    std::size_t clients = 0;
    std::set<const Client*> getting_history;
    std::set<const Client*> following;
  };

  void wait();
  void serve_in_turn(Client& client, const protocol::Request& request);
  void accept();
  void welcome(Fd socket, const protocol::Account& account);

  Loop& loop_;
  Fd socket_;
  std::string own_path_;  // empty if the file is systemd's
  Client::Serve serve_;
  Watch watch_;
  Timer retry_;
  std::list<std::unique_ptr<Client>> clients_;
  std::map<std::uint32_t, Caller> callers_;  // by uid
};

}  // namespace mpid
