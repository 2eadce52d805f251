#include "libmpi/dynamic/connections.hpp"

#include <vector>

#include "libmpi/coll/collectives.hpp"
#include "libmpi/messaging/freed_requests.hpp"
#include "libmpi/p2p/progress.hpp"

namespace mpid::dynamic {
namespace {

class Connections : p2p::Task {
 public:
  void add(comm::Communicator& communicator) { open_.emplace_back(communicator); }

  // Starts the connection's last barrier and returns it. Null if the communicator is not an open connection.
  Ref<p2p::Request> leave(comm::Communicator& communicator) {
    const Ref<comm::Communicator> kept = communicator;
    if (std::erase_if(open_, [&](const Ref<comm::Communicator>& open) { return open.get() == kept.get(); }) == 0)
      return {};
    if (parent == &communicator) parent = nullptr;
    Ref<p2p::Request> barrier = coll::start_barrier(communicator);
    if (barrier->done()) return barrier;
    barrier->watcher = this;
    disconnects_.push_back({kept, barrier});
    return barrier;
  }

  void leave_all() {
    while (!open_.empty()) leave(*open_.back());
    if (!disconnects_.empty()) p2p::wait_until([this] { return disconnects_.empty(); });
  }

  void forget_finished() {
    std::erase_if(disconnects_, [](const Disconnect& closing) { return closing.barrier->done(); });
  }

  comm::Communicator* parent = nullptr;

 private:
  struct Disconnect {
    Ref<comm::Communicator> communicator;
    Ref<p2p::Request> barrier;
  };

  void run() override { forget_finished(); }

  std::vector<Ref<comm::Communicator>> open_;
  std::vector<Disconnect> disconnects_;
};

Connections& connections() {
  static Connections& all = *new Connections;
  return all;
}

}  // namespace

void add_connection(comm::Communicator& communicator) {
  if (communicator.spans_worlds()) connections().add(communicator);
}

void leave_connection(comm::Communicator& communicator) {
  if (communicator.spans_worlds()) connections().leave(communicator);
}

void disconnect(comm::Communicator& communicator) {
  messaging::complete_freed_requests([&](const comm::Communicator& each) { return &each == &communicator; });
  if (!communicator.spans_worlds()) {
    coll::start_barrier(communicator)->wait();  // it is freed also if that fails
  } else if (const Ref<p2p::Request> closing = connections().leave(communicator)) {
    closing->wait();
    connections().forget_finished();
  }
}

void disconnect_all() { connections().leave_all(); }

comm::Communicator* parent_communicator() { return connections().parent; }
void set_parent_communicator(comm::Communicator& communicator) { connections().parent = &communicator; }

}  // namespace mpid::dynamic
