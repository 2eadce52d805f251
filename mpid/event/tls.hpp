// Connections over TLS 1.3 with a pre-shared key and ECDHE: the cluster's key in the mesh, the job's on job links.
//
// There are no certificates. OpenSSL is loaded on first use, so a process that never comes here does not pay for it.
// Nothing here raises SIGPIPE.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "mpid/event/connection.hpp"
#include "mpid/event/tcp.hpp"

namespace mpid {

inline constexpr std::size_t tls_key_bytes = 32;

class TlsConnection : public Connection {
 public:
  // Returns at once, and frames may be sent at once. If no handshake is complete within `timeout`, on_closed says
  // why, with address and port; its error_number() is EKEYREJECTED if the peer does not have the key.
  static std::unique_ptr<TlsConnection> dial(Loop& loop, const Endpoint& peer, const std::string& key,
                                             std::chrono::milliseconds timeout);

  virtual const std::string& key() const = 0;  // the one that the peer proved
  virtual Endpoint local() const = 0;
  virtual Endpoint remote() const = 0;
};

// Accepts peers that prove one of the keys. Any other connection is closed, and harms no other.
class TlsListener {
 public:
  static constexpr std::size_t max_handshakes = 1024;  // under way at once; a further one displaces the oldest
  static constexpr std::chrono::seconds handshake_timeout{20};

  using OnConnection = std::function<void(std::unique_ptr<TlsConnection>)>;  // not yet started

  TlsListener(Loop& loop, Fd listening_socket, std::vector<std::string> keys, OnConnection on_connection);
  ~TlsListener();  // connections that were handed out live on

  void set_keys(std::vector<std::string> keys);
  Result<void> shortage() const;  // of descriptors or memory, if that has ever kept a caller out

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// Loads OpenSSL now, which takes some milliseconds: for a process that would otherwise do so while others wait.
Result<void> prepare_tls();

}  // namespace mpid
