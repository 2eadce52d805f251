#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "mpid/supervisor/hangs/scene.hpp"
#include "mpid/supervisor/lead/roster.hpp"

namespace mpid {

// The lead's part in finding out what the ranks do. It surveys them (proof.hpp) when somebody asks, and by itself for
// as long as the nodes' Stillness suggests a deadlock. One inquiry runs at a time.
class Detective {
 public:
  struct Findings {
    protocol::Inspection inspection;
    std::string text;  // for a message: the report of a deadlock, or else lines about the ranks to append
  };
  using Done = std::function<void(const Findings&)>;

  Detective(Loop& loop, Roster& roster, Done on_deadlock);

  std::uint64_t eager_limit_bytes = 0;

  bool receive(std::uint32_t node, protocol::ToLead& message);  // returns whether it was for the detective
  void inspect(bool with_stacks, Done done);
  void take_last_look(Done done);  // at once and in haste; nothing follows it
  void stop();

 private:
  struct Inquiry {
    Done done;  // none if it is our own
    bool with_stacks = false;
    std::chrono::milliseconds patience{};
  };

  void take_stillness(std::uint32_t node, const protocol::Stillness& stillness);
  void inquire_if_suspicious();
  void begin_inquiry();
  void survey(std::vector<wire::Process> suspects);
  void end_survey();
  void end_inquiry(const Findings* findings);
  Findings conclude() const;

  Roster& roster_;
  Done on_deadlock_;
  std::set<std::uint32_t> nodes_awake_;
  std::set<std::uint32_t> nodes_waiting_;
  std::set<std::uint32_t> nodes_finalizing_;
  bool reported_ = false;  // a deadlock never ends, so once is enough
  bool stopped_ = false;
  Timer pause_;

  std::deque<Inquiry> inquiries_;  // the first is under way
  std::uint64_t survey_number_ = 0;
  std::set<std::uint32_t> awaited_nodes_;
  std::optional<Scene> first_;  // during the second survey
  Scene scene_;
  Timer deadline_;
};

}  // namespace mpid
