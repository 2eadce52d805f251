#include "libmpi/dynamic/connections.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "libmpi/coll/collectives.hpp"
#include "libmpi/coll/team.hpp"
#include "libmpi/comm/failures.hpp"
#include "libmpi/messaging/freed_requests.hpp"
#include "libmpi/p2p/losses.hpp"
#include "libmpi/p2p/processes.hpp"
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
    const comm::CollectiveNumbers numbers = coll::Placement::of(communicator).next_numbers();
    Ref<p2p::Request> barrier = coll::start_barrier(communicator);
    if (barrier->done()) return barrier;
    barrier->watcher = this;
    disconnects_.push_back(
        {kept, barrier, numbers, has_strangers(communicator.group()) || has_strangers(communicator.peers())});
    return barrier;
  }

  bool leave_all() {
    while (!open_.empty()) leave(*open_.back());
    const auto is_over = [this] {
      const bool may_be_in_vain = comm::has_trouble && p2p::outlives_losses();
      return may_be_in_vain ? std::ranges::none_of(disconnects_, &Disconnect::has_strangers) : disconnects_.empty();
    };
    if (!is_over()) p2p::wait_until(is_over);
    // A world that was spawned after the trouble has not heard of it.
    for (const Disconnect& abandoned : disconnects_)
      comm::break_collectives(*abandoned.communicator, abandoned.numbers);
    return disconnects_.empty();
  }

  void forget_finished() {
    std::erase_if(disconnects_, [](const Disconnect& closing) { return closing.barrier->done(); });
  }

  comm::Communicator* parent = nullptr;
  std::set<std::uint64_t> worlds_of_strangers;

 private:
  struct Disconnect {
    Ref<comm::Communicator> communicator;
    Ref<p2p::Request> barrier;
    comm::CollectiveNumbers numbers;  // from the barrier on
    bool has_strangers = false;
  };

  bool has_strangers(const comm::Group& group) const {
    for (int rank = 0; !worlds_of_strangers.empty() && rank < group.size(); ++rank) {
      if (worlds_of_strangers.contains(p2p::id_of(group.process(rank)).world)) return true;
    }
    return false;
  }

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

void note_strangers(const comm::Communicator& connection) {
  for (const transport::ProcessIndex process : connection.peers().members()) {
    if (process >= p2p::world_size()) connections().worlds_of_strangers.insert(p2p::id_of(process).world);
  }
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

bool disconnect_all() { return connections().leave_all(); }

comm::Communicator* parent_communicator() { return connections().parent; }
void set_parent_communicator(comm::Communicator& communicator) { connections().parent = &communicator; }

}  // namespace mpid::dynamic
