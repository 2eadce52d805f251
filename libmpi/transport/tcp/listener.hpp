// Accepts the connections of ranks. The dialler's first bytes are a Greeting; any others close the connection.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <list>

#include "libmpi/transport/process_id.hpp"
#include "libmpi/transport/socket_set.hpp"

namespace mpid::transport {

struct Greeting {
  static constexpr std::uint64_t current_version = 0x01'6b6e'6172'6469'70;  // "pidrank" and 1

  std::uint64_t version = current_version;
  ProcessId from;
  std::array<std::uint8_t, 16> secret{};  // from the callee's endpoint address
};

class Listener final : public SocketHandler {
 public:
  static constexpr std::size_t max_strangers = 4096;  // connections that have not greeted yet; the oldest gives way

  struct Handlers {
    std::function<void(ProcessId from, Fd socket)> on_greeted;
    std::function<void(const Error& why)> on_failure;
  };

  Listener(Fd socket, const EndpointAddress& endpoint, SocketSet& sockets, Handlers handlers);
  Result<void> start();
  void forget_closed();  // between polls

  bool on_ready(std::uint32_t events) override;

 private:
  struct Stranger final : SocketHandler {
    Stranger(Listener& listener, Fd socket) : listener(listener), socket(std::move(socket)) {}
    bool on_ready(std::uint32_t events) override;
    Fd leave();

    Listener& listener;
    Fd socket;
    Greeting greeting;
    std::size_t received_bytes = 0;
  };

  bool is_ours(const Greeting& greeting) const;
  bool drop_oldest_stranger();

  Fd socket_;
  const EndpointAddress& endpoint_;
  SocketSet& sockets_;
  Handlers handlers_;
  std::list<Stranger> strangers_;
  bool any_closed_ = false;
};

}  // namespace mpid::transport
