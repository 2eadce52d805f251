// The jobs that have ended and that this node took or led, and those whose part here did not end in order.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "mpid/daemon/jobs/record_store.hpp"

namespace mpid {

// When it is full, the user who has the most in it loses their oldest job.
class History {
 public:
  static constexpr std::size_t max_jobs = 10000;
  static constexpr std::size_t max_bytes = std::size_t{24} << 20;  // so that all of it fits one frame of the mesh

  History(Loop& loop, RecordStore& records) : records_(records), expiry_(loop) {}

  void keep_for(std::chrono::milliseconds duration);
  void add(const protocol::JobInfo& job);  // its record exists, and is removed with it
  void forget(const std::string& job);     // and leaves its record alone

  std::optional<protocol::JobInfo> find(const std::string& job) const;
  void list(protocol::JobList& list) const;

 private:
  struct Entry {
    std::string serialised;  // which takes far less memory
    std::uint32_t uid = 0;
    std::uint64_t ended_ms = 0;
  };
  struct Share {
    std::set<std::pair<std::uint64_t, std::string>> by_end;
    std::size_t bytes = 0;
  };

  void trim();
  void drop_oldest(const Share& share);

  RecordStore& records_;
  std::chrono::milliseconds duration_{};
  std::map<std::string, Entry> jobs_;
  std::map<std::uint32_t, Share> shares_;  // by uid; none is empty
  std::size_t bytes_ = 0;
  Timer expiry_;
};

}  // namespace mpid
