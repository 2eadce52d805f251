#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "mpid/event/connection.hpp"
#include "mpid/event/lifetime.hpp"
#include "mpid/supervisor/common/debug_log.hpp"
#include "mpid/supervisor/common/job_link.hpp"
#include "mpid/supervisor/common/own_node.hpp"
#include "mpid/supervisor/lead/nodes/job_nodes.hpp"

namespace mpid {

class TlsListener;

// Connects the lead with the nodes of its job: with its own by calls, and with the others by job links.
class NodeLinks final : public JobNodes {
 public:
  struct Handlers {
    Callback on_complete;  // every node is connected
    std::function<void(std::uint32_t node, protocol::ToLead)> on_message;
    std::function<void(std::uint32_t node, const Error&)> on_lost;
    Callback on_all_gone;  // each has finished, or is lost
    std::function<void(std::unique_ptr<Connection>, bool with_output)> on_follower;
  };

  NodeLinks(Loop& loop, const protocol::Assignment& assignment, const MakeOwnNode& make_own_node, const DebugLog& log,
            Handlers handlers);
  ~NodeLinks() override;

  Result<std::uint16_t> listen();  // for members and relays; a second call gives the same port
  void expect_members();           // from now on, a member that does not connect in time is lost

  std::uint32_t size() const override { return static_cast<std::uint32_t>(entries_.size()); }
  std::uint32_t own() const override { return own_; }
  const std::string& name(std::uint32_t node) const override { return entries_[node].name; }
  bool complete() const { return absent_ == 0; }
  bool all_gone() const { return remaining_ == 0; }
  bool output_ended(std::uint32_t node) const { return entries_[node].output_ended; }

  void send(std::uint32_t node, protocol::ToNode message) override;
  void hand_input(Fd input);
  void pause_output(bool paused);
  void stop_waiting();  // for nodes that have not connected yet

 private:
  struct Entry {
    std::string name;
    std::optional<JobLink> control;
    std::optional<JobLink> streams;
    bool present = false;
    bool finished = false;
    bool output_ended = false;
    bool gone = false;
  };

  void await_hello(std::unique_ptr<Connection> connection);
  void admit(std::unique_ptr<Connection> connection, const protocol::LinkHello& hello);
  void receive_frame(std::uint32_t node, const std::string& frame);
  void receive(std::uint32_t node, protocol::ToLead message);
  void log_message(const char* direction, std::uint32_t node, const std::string& summary) const;
  void give_up_absent(const Error& why);
  void lose(std::uint32_t node, const Error& why);
  void dismiss(std::uint32_t node);

  Loop& loop_;
  const protocol::Assignment& assignment_;
  const DebugLog& log_;
  Handlers handlers_;
  std::deque<Entry> entries_;
  std::unordered_map<std::string, std::uint32_t> numbers_;
  std::uint32_t own_ = 0;
  std::unique_ptr<OwnNode> own_node_;
  std::size_t absent_ = 0;
  std::size_t remaining_ = 0;
  bool output_paused_ = false;
  std::vector<std::uint32_t> paused_nodes_;
  SilenceAlarm arrival_alarm_;
  std::unique_ptr<TlsListener> listener_;
  std::uint16_t port_ = 0;
  std::list<std::unique_ptr<Connection>> unnamed_;
  Lifetime lifetime_;
};

}  // namespace mpid
