// A link that another daemon has dialled to this one.
#pragma once

#include <memory>
#include <string>

#include "mpid/daemon/mesh/link_context.hpp"
#include "mpid/daemon/mesh/open_calls.hpp"
#include "mpid/event/tls.hpp"

namespace mpid {

class IncomingLink {
 public:
  using Admit = std::function<Result<void>(IncomingLink&)>;  // once node() is known

  IncomingLink(const LinkContext& context, std::unique_ptr<TlsConnection> link, Admit admit);

  const std::string& node() const { return node_; }          // empty before its Hello
  const TlsConnection* link() const { return link_.get(); }  // null once closed

  void spread(const std::string& gossip_frame);  // if it watches us
  void tick();
  void close();

 private:
  void receive(const std::string& frame);
  void greet(const protocol::Hello& hello);
  void hear(const protocol::Gossip& gossip);
  void send(const protocol::MeshFrame& frame);

  const LinkContext& context_;
  std::unique_ptr<TlsConnection> link_;
  Admit admit_;
  std::string node_;
  bool welcome_ = false;
  bool watching_ = false;
  unsigned silent_ticks_ = 0;
  std::unique_ptr<OpenCalls> calls_;
};

}  // namespace mpid
