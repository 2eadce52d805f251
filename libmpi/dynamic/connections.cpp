#include "libmpi/dynamic/connections.hpp"

#include <vector>

#include "libmpi/coll/collectives.hpp"
#include "libmpi/messaging/freed_requests.hpp"
#include "libmpi/p2p/progress.hpp"

namespace mpid {
namespace {

class Connections : Task {
 public:
  void add(Communicator& communicator) { open_.emplace_back(communicator); }

  // The barrier; or null if it is no connection of ours.
  Ref<Request> leave(Communicator& communicator) {
    const Ref<Communicator> kept = communicator;
    if (std::erase_if(open_, [&](const Ref<Communicator>& open) { return open.get() == kept.get(); }) == 0) return {};
    if (parent == &communicator) parent = nullptr;
    Ref<Request> barrier = start_barrier(communicator);
    if (barrier->done()) return barrier;
    barrier->watcher = this;
    partings_.push_back({kept, barrier});
    return barrier;
  }

  void leave_all() {
    while (!open_.empty()) leave(*open_.back());
    if (!partings_.empty()) wait_until([this] { return partings_.empty(); });
  }

  void forget_finished() {
    std::erase_if(partings_, [](const Parting& parting) { return parting.barrier->done(); });
  }

  Communicator* parent = nullptr;

 private:
  struct Parting {
    Ref<Communicator> communicator;
    Ref<Request> barrier;
  };

  void run() override { forget_finished(); }

  std::vector<Ref<Communicator>> open_;
  std::vector<Parting> partings_;
};

Connections& connections() {
  static Connections& all = *new Connections;
  return all;
}

}  // namespace

void add_connection(Communicator& communicator) {
  if (communicator.has_strangers()) connections().add(communicator);
}

void leave_connection(Communicator& communicator) {
  if (communicator.has_strangers()) connections().leave(communicator);
}

void disconnect(Communicator& communicator) {
  complete_freed_requests([&](const Communicator& each) { return &each == &communicator; });
  if (!communicator.has_strangers()) {
    barrier(communicator);
  } else if (const Ref<Request> parting = connections().leave(communicator)) {
    parting->wait();
    connections().forget_finished();
  }
}

void disconnect_all() { connections().leave_all(); }

Communicator* parent_communicator() { return connections().parent; }
void set_parent_communicator(Communicator& communicator) { connections().parent = &communicator; }

}  // namespace mpid
