// The jobs that this node took and that have ended.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "mpid/daemon/jobs/record_store.hpp"

namespace mpid {

class History {
 public:
  static constexpr std::size_t max_jobs = 10000;
  static constexpr std::size_t max_bytes = std::size_t{24} << 20;  // so that all of it fits one frame of the mesh

  History(Loop& loop, RecordStore& records) : records_(records), expiry_(loop) {}

  void keep_for(std::chrono::milliseconds duration);
  void add(const protocol::JobInfo& job);  // its record exists, and is removed with it

  std::optional<protocol::JobInfo> find(const std::string& job) const;
  void list(protocol::JobList& list) const;

 private:
  void trim();

  RecordStore& records_;
  std::chrono::milliseconds duration_{};
  std::map<std::string, std::string> jobs_;  // serialised, which takes far less memory
  std::multimap<std::uint64_t, std::string> by_end_;
  std::size_t bytes_ = 0;
  Timer expiry_;
};

}  // namespace mpid
