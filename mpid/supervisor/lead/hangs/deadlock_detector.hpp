#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "mpid/event/loop.hpp"
#include "mpid/supervisor/lead/hangs/deadlock_report.hpp"
#include "mpid/supervisor/lead/hangs/survey_result.hpp"
#include "mpid/supervisor/lead/nodes/job_nodes.hpp"

namespace mpid {

// Finds out what the ranks are doing, by two surveys of all nodes (proof.hpp). It does so on request, and by itself for
// as long as the nodes' NodeActivity suggests a deadlock. One request runs at a time.
class DeadlockDetector {
 public:
  struct Findings {
    protocol::Inspection inspection;
    std::string text;  // for a message: the report of a deadlock, or else lines about the ranks to append
  };
  using Done = std::function<void(const Findings&)>;

  DeadlockDetector(Loop& loop, JobNodes& nodes, Done on_deadlock);

  Buffering buffering;

  bool receive(std::uint32_t node, protocol::ToLead& message);  // returns whether it has taken the message
  void inspect(const protocol::Inspect& wanted, Done done);
  void take_final_survey(Done done);     // starts at once, with short timeouts; no survey follows
  void forget_node(std::uint32_t node);  // the job goes on without it
  void stop();

 private:
  struct Request {
    Done done;  // empty if the detector itself has made the request
    protocol::Inspect wanted;
    std::chrono::milliseconds timeout{};
  };

  void take_activity(std::uint32_t node, const protocol::NodeActivity& activity);
  void survey_if_suspicious();
  void begin_request();
  void survey(std::vector<wire::Process> suspects);
  void end_survey();
  void end_request(const Findings* findings);
  Findings conclude() const;

  JobNodes& nodes_;
  Done on_deadlock_;
  std::set<std::uint32_t> lost_nodes_;
  std::set<std::uint32_t> nodes_awake_;
  std::set<std::uint32_t> nodes_waiting_;
  std::set<std::uint32_t> nodes_finalizing_;
  bool reported_ = false;  // a deadlock never ends, so once is enough
  bool stopped_ = false;
  Timer pause_;

  std::deque<Request> requests_;  // the first is being served
  std::uint64_t survey_number_ = 0;
  std::set<std::uint32_t> awaited_nodes_;
  std::optional<SurveyResult> first_;  // the first survey's result, during the second
  SurveyResult latest_;
  Timer deadline_;
};

}  // namespace mpid
