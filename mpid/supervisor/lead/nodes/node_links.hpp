#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "mpid/event/lifetime.hpp"
#include "mpid/supervisor/common/branch_links.hpp"
#include "mpid/supervisor/common/own_node.hpp"
#include "mpid/supervisor/lead/nodes/job_nodes.hpp"

namespace mpid {

// Connects the lead with the nodes of its job: with its own by calls, and with the others through its branches.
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

  void read_placement();  // again, if the assignment has changed before any member was started
  Result<std::uint16_t> listen() { return branches_.listen(); }
  Result<void> shortage() const { return branches_.shortage(); }
  void expect_members() { branches_.expect_members(); }
  void stop_waiting() { branches_.stop_waiting(); }

  // For a spawn. Such a node takes part once it has connected and is admitted.
  std::uint32_t add(const std::string& name);
  void give_up(const std::string& name, const Error& why) { branches_.give_up(name, why); }
  void admit(std::uint32_t node) { entries_[node].joining = false; }

  bool takes_part(std::uint32_t node) const override { return !entries_[node].joining; }
  std::uint32_t size() const override { return static_cast<std::uint32_t>(entries_.size()); }
  std::uint32_t own() const override { return own_; }
  const std::string& name(std::uint32_t node) const override { return entries_[node].name; }
  bool complete() const { return branches_.complete(); }
  bool output_ended(std::uint32_t node) const { return entries_[node].output_ended; }

  void send_to_run(std::uint32_t first, std::uint32_t last, protocol::ToNode message) override;
  void hand_input(Fd input) { own_node_->hand_input(std::move(input)); }
  void pause_output(bool paused);

 private:
  struct Entry {
    bool is_gone() const { return lost || (finished && output_ended); }

    std::string name;
    bool finished = false;
    bool output_ended = false;
    bool lost = false;
    bool joining = false;
  };

  void receive(std::uint32_t node, protocol::ToLead message);
  void lose(const protocol::LostBranch& branch);
  void note_departure() const;
  void log_message(const char* direction, std::uint32_t node, const std::string& summary) const;

  Loop& loop_;
  const protocol::Assignment& assignment_;
  const DebugLog& log_;
  Handlers handlers_;
  std::vector<Entry> entries_;
  std::uint32_t own_ = 0;
  std::unique_ptr<OwnNode> own_node_;
  BranchLinks branches_;
  Lifetime lifetime_;
};

}  // namespace mpid
