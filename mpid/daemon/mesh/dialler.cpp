#include "mpid/daemon/mesh/dialler.hpp"

#include <utility>

#include "mpid/base/quantity.hpp"
#include "mpid/event/deadline.hpp"

namespace mpid {

Dialler::Dialler(const LinkContext& context, NodeEntry node, std::chrono::milliseconds timeout, Done done)
    : context_(context),
      node_(std::move(node)),
      timeout_(timeout),
      done_(std::move(done)),
      keys_(context.keys),
      deadline_(context.loop) {
  if (is_numeric_address(node_.address)) {
    addresses_ = {node_.address};
    attempt();
    return;
  }
  lookup_ = in_background(
      context_.loop, [host = node_.address] { return resolve(host); },
      [this](Result<std::vector<std::string>> addresses) {
        if (!addresses) return Done{done_}(addresses.error());
        addresses_ = std::move(*addresses);
        attempt();
      });
}

void Dialler::attempt() {
  const Endpoint endpoint{addresses_[address_], node_.port};
  connection_ = TlsConnection::dial(context_.loop, endpoint, keys_[key_], timeout_);
  connection_->start({.on_frame = [this](const std::string& frame) { greeted(frame); },
                      .on_closed = [this](const Error& why) { failed(why); }},
                     max_mesh_frame_bytes);
  protocol::MeshFrame frame;
  *frame.mutable_hello() = context_.hello(node_.name);
  connection_->send(frame.SerializeAsString());
  // For a peer that falls silent after the handshake, which has a timeout of its own.
  start_deadline(deadline_, 2 * timeout_, [this, endpoint] {
    failed(make_error("no greeting from {} within {}", endpoint.text(), format_duration(2 * timeout_)));
  });
}

void Dialler::greeted(const std::string& frame) {
  protocol::MeshFrame message;
  if (!message.ParseFromString(frame) || !message.has_hello()) return failed(Error{"it does not speak our protocol"});
  const protocol::Hello& hello = message.hello();
  if (Result<void> compatible = check_version(hello); !compatible) return failed(compatible.error());
  if (hello.self().name() != node_.name) {
    return failed(make_error("{} answers as node {}", connection_->remote().text(), hello.self().name()));
  }
  if (!hello.refusal().empty()) return failed(Error{hello.refusal()});
  Done{done_}(Opened{std::move(connection_), hello});
}

void Dialler::failed(const Error& why) {
  if (why.error_number() == EKEYREJECTED && ++key_ < keys_.size()) return attempt();
  key_ = 0;
  if (why.error_number() != EKEYREJECTED && ++address_ < addresses_.size()) return attempt();
  Done{done_}(why);
}

}  // namespace mpid
