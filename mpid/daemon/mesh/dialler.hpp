// One attempt to open a link to a node: each of its addresses, with each of our keys, up to its Hello.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "mpid/base/settings.hpp"
#include "mpid/daemon/mesh/link_context.hpp"
#include "mpid/event/tls.hpp"

namespace mpid {

class Dialler {
 public:
  struct Opened {
    std::unique_ptr<TlsConnection> connection;  // its handlers must be replaced
    protocol::Hello hello;
  };
  using Done = std::function<void(Result<Opened>)>;  // may destroy the dialler

  Dialler(const LinkContext& context, NodeEntry node, std::chrono::milliseconds timeout, Done done);

 private:
  void attempt();
  void greeted(const std::string& frame);
  void failed(const Error& why);

  const LinkContext& context_;
  NodeEntry node_;
  std::chrono::milliseconds timeout_;  // for each address
  Done done_;
  std::vector<std::string> keys_;
  std::vector<std::string> addresses_;
  std::size_t key_ = 0;
  std::size_t address_ = 0;
  Work lookup_;
  Timer deadline_;
  std::unique_ptr<TlsConnection> connection_;
};

}  // namespace mpid
