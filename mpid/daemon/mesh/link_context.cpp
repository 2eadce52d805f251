#include "mpid/daemon/mesh/link_context.hpp"

#include "mpid/base/build_info.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {

protocol::Hello LinkContext::hello(const std::string& to) const {
  protocol::Hello hello;
  hello.set_version(protocol::version);
  hello.set_to(to);
  *hello.mutable_self() = membership.own();
  if (const protocol::NodeState* known = membership.find(to)) *hello.mutable_you() = *known;
  return hello;
}

void LinkContext::hear_hello(const protocol::Hello& hello) const {
  hear(hello.self());
  if (hello.has_you()) hear(hello.you());
}

Result<void> check_version(const protocol::Hello& hello) {
  if (hello.version() == protocol::version) return {};
  return Error{fmt::format("its version is incompatible: mpid {} speaks protocol {}, and mpid {} speaks protocol {}",
                           hello.self().version(), hello.version(), build_info::version, protocol::version),
               EPROTONOSUPPORT};
}

}  // namespace mpid
