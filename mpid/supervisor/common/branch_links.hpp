#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mpid/supervisor/common/debug_log.hpp"
#include "mpid/supervisor/common/job_link.hpp"

namespace mpid {

class TlsListener;

// The job links from a supervisor to the members behind it: one pair to the head of each branch (protocol/tree.hpp).
class BranchLinks {
 public:
  struct Handlers {
    Callback on_complete;                              // every node behind this one is connected
    std::function<void(protocol::ToLead)> on_message;  // with `from` set. The loss of a branch is a message too
    Callback on_all_gone;                              // each branch has finished, or is lost
    std::function<void(std::unique_ptr<Connection>, bool with_output)> on_follower;  // optional
  };

  BranchLinks(Loop& loop, const protocol::Assignment& assignment, const DebugLog& log, Handlers handlers);
  ~BranchLinks();

  void read_tree();                // again, if the assignment has changed before any member was started
  Result<std::uint16_t> listen();  // for members and relays; a second call gives the same port
  Result<void> shortage() const;   // as for TlsListener
  void expect_members();           // from now on, a member that does not connect in time is lost
  void stop_waiting();             // for those that have not connected yet
  void close();

  // A node that joins a running job is a branch of its own. If it is lost before it connects, the rest is complete.
  void add(const std::string& name, std::uint32_t number);
  void give_up(const std::string& name, const Error& why);  // unless it has connected

  bool complete() const { return absent_ == 0 && incomplete_ == 0; }
  bool all_gone() const { return remaining_ == 0; }

  // To those of the nodes `first` to `last` that are behind this one, and connected.
  void send(std::uint32_t first, std::uint32_t last, protocol::ToNode message);
  void pause_output(bool paused);

 private:
  struct Entry {
    std::string name;  // of its head
    std::uint32_t first = 0;
    std::uint32_t last = 0;
    std::uint32_t nodes_behind = 0;
    std::optional<JobLink> control;
    std::optional<JobLink> streams;
    bool is_late = false;
    bool present = false;
    bool finished = false;
    bool output_ended = false;
    bool gone = false;
  };

  void await_hello(std::unique_ptr<Connection> connection);
  void admit(std::unique_ptr<Connection> connection, const protocol::LinkHello& hello);
  void note_complete();
  void receive(Entry& entry, const std::string& frame);
  void lose(Entry& entry, const Error& why);
  void dismiss(Entry& entry);

  Loop& loop_;
  const protocol::Assignment& assignment_;
  const DebugLog& log_;
  Handlers handlers_;
  std::deque<Entry> entries_;  // in the order of their numbers
  std::size_t absent_ = 0;
  std::size_t incomplete_ = 0;
  std::size_t remaining_ = 0;
  bool output_paused_ = false;
  std::vector<Entry*> paused_;
  SilenceAlarm arrival_alarm_;
  std::unique_ptr<TlsListener> listener_;
  std::uint16_t port_ = 0;
  std::list<std::unique_ptr<Connection>> unnamed_;
};

// Makes a message that is meant for several nodes that of one.
inline void address_to(std::uint32_t node, protocol::ToNode& message) {
  if (message.has_prepare()) message.mutable_prepare()->set_node(node);
}

}  // namespace mpid
