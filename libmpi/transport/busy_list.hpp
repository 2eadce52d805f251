// A fabric's connections that have work to finish in later polls. A poll need not look at the others.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace mpid::transport {

// A Connection has advance(), which returns whether anything moved, has_work(), and the flag `is_busy` for our use.
template <class Connection>
class BusyList {
 public:
  bool empty() const { return connections_.empty(); }
  void add(Connection& connection) {
    if (!std::exchange(connection.is_busy, true)) connections_.push_back(&connection);
  }
  void remove(Connection& connection) {
    if (std::exchange(connection.is_busy, false)) std::erase(connections_, &connection);
  }

  // Returns whether anything moved.
  [[gnu::noinline]] bool advance() {
    bool moved = false;
    // NOLINTNEXTLINE(modernize-loop-convert): one that advances may add another
    for (std::size_t index = 0; index < connections_.size(); ++index) moved |= connections_[index]->advance();
    std::erase_if(connections_, [](Connection* each) { return !(each->is_busy = each->has_work()); });
    return moved;
  }

 private:
  std::vector<Connection*> connections_;
};

}  // namespace mpid::transport
