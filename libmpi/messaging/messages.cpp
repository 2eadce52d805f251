#include "libmpi/messaging/messages.hpp"

#include <memory>
#include <new>

#include "libmpi/comm/failures.hpp"
#include "libmpi/p2p/job.hpp"

namespace mpid::messaging {
namespace {

class Exchange final : public p2p::Request, p2p::Task {
 public:
  Exchange(MessageArgs outgoing, MessageArgs incoming, std::unique_ptr<std::byte[]> copy)
      : copy_(std::move(copy)), send_(std::move(outgoing), standard_mode), receive_(std::move(incoming)) {
    owner = receive_.owner;
    send_.watcher = receive_.watcher = this;
    receive_.start();
    try {
      send_.start();
    } catch (const std::bad_alloc&) {
      p2p::abort_for_memory();
    }
  }

  bool needs_helper(std::uint64_t eager_limit_bytes) const override {
    return !send_.done() || receive_.needs_helper(eager_limit_bytes);
  }

  void cancel() override {
    receive_.cancel();
    if (receive_.status.cancelled) send_.cancel();
  }

  void explain(p2p::Needs& needs) const override {
    needs.revocable |= handle() != 0;
    receive_.explain(needs);
    send_.explain(needs);
  }

 private:
  void run() override {
    if (done()) return;
    if (receive_.is_stalled()) receive_.give_up(ErrorCode::proc_failed);
    if (is_interruption(send_.status.error)) receive_.give_up(send_.status.error);
    if (!send_.done() || !receive_.done()) return;
    status = receive_.status;
    const p2p::Request& failed = status.error != ErrorCode::success ? static_cast<p2p::Request&>(receive_) : send_;
    failed.status.error == ErrorCode::success ? complete()
                                              : complete_with_error(failed.status.error, failed.error().cause);
  }

  std::unique_ptr<std::byte[]> copy_;
  SendRequest send_;
  ReceiveRequest receive_;
};

}  // namespace

void complete_without_peer(p2p::Request& request, const comm::Communicator* communicator) {
  const bool is_revoked = comm::has_trouble && communicator != nullptr && comm::is_revoked(*communicator);
  is_revoked ? request.interrupt(ErrorCode::revoked) : request.complete();
}

Ref<p2p::Request> start_exchange(MessageArgs outgoing, MessageArgs incoming, bool replace) {
  std::unique_ptr<std::byte[]> copy;
  if (replace && outgoing.peer != p2p::no_process && incoming.peer != p2p::no_process) {
    copy = std::make_unique_for_overwrite<std::byte[]>(outgoing.data.bytes);
    outgoing.data.pack(0, {copy.get(), outgoing.data.bytes});
    outgoing.data = bytes_at(copy.get(), outgoing.data.bytes);
  }
  return make_ref<Exchange>(std::move(outgoing), std::move(incoming), std::move(copy));
}

}  // namespace mpid::messaging
