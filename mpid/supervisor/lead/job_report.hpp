#pragma once

#include <functional>
#include <optional>
#include <string>

#include "mpid/protocol/recording.pb.h"
#include "mpid/supervisor/common/tool_process.hpp"

namespace mpid {

// Collects the recordings of a watched job, and has mpid-report write its profile, its trace and its unfreed handles.
class JobReport {
 public:
  using Done = std::function<void(const protocol::ReportOutcome&)>;

  // It fails if a file could not be written, so that no long run is in vain.
  Result<void> prepare(const protocol::Submission& submission, const std::string& job, std::uint32_t ranks);
  void add(protocol::RankRecording recording);

  // Returns false if there is nothing to write.
  bool write(Loop& loop, const std::string& failure, Done done);

 private:
  protocol::ReportOrder order_;
  std::size_t bytes_ = 0;
  std::optional<ToolProcess> process_;
};

}  // namespace mpid
