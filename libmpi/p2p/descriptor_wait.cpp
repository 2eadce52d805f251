#include "libmpi/p2p/engine.hpp"
#include "libmpi/p2p/progress.hpp"

namespace mpid::p2p {
namespace {

struct ReadyFlag final : transport::SocketHandler {
  bool on_ready(std::uint32_t /*events*/) override { return ready = true; }
  bool ready = false;
};

}  // namespace

void wait_for_descriptor(int descriptor, short events) {
  const Result<transport::SocketSet*> sockets = engine.networks->sockets();
  if (!sockets) fail(ErrorCode::other, "{}", sockets.error().message());
  ReadyFlag flag;
  const Result<void> added = (*sockets)->add(descriptor, static_cast<std::uint32_t>(events), flag);
  if (!added) fail(ErrorCode::other, "wait for descriptor {}: {}", descriptor, added.error().message());
  wait_until([&] { return flag.ready; }, open_ended);
  (*sockets)->remove(descriptor);
}

}  // namespace mpid::p2p
