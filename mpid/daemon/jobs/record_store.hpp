// Job records on disk, below state_dir:
//
//   jobs/ID           a Record, behind a line with the format's version and a checksum
//   live/ID.socket    where the supervisor listens for a restarted mpid
//   live/ID.result    where it leaves the result
//
// mpid makes all three and hands over descriptors, so it never opens a path that a user controls.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"
#include "mpid/daemon/work.hpp"
#include "mpid/protocol/record.pb.h"

namespace mpid {

// These functions block, and may be used from any thread.
class RecordFiles {
 public:
  struct Handles {
    Fd result_file;
    Fd recovery_socket;
  };

  explicit RecordFiles(std::string state_dir) : state_dir_(std::move(state_dir)) {}

  Result<Fd> open() const;                // makes the folders, and returns the lock on them
  std::vector<std::string> jobs() const;  // of which any file exists

  Result<Handles> create(const protocol::Record& record) const;
  Result<protocol::Record> read(const std::string& job) const;  // fails with ENOTSUP for a later format
  Result<void> write(const protocol::Record& record) const;     // a closed one loses its live files
  void remove(const std::string& job) const;

  Result<Fd> dial(const std::string& job) const;
  std::optional<protocol::JobResult> read_result(const std::string& job) const;

 private:
  std::string record_path(const std::string& job) const { return state_dir_ + "/jobs/" + job; }
  std::string socket_path(const std::string& job) const { return state_dir_ + "/live/" + job + ".socket"; }
  std::string result_path(const std::string& job) const { return state_dir_ + "/live/" + job + ".result"; }
  void remove_live_files(const std::string& job) const;

  std::string state_dir_;
};

// Changes records without blocking, and those of one job in order. A failure harms no job: it is logged, and the
// change is tried again until it succeeds.
class RecordStore {
 public:
  RecordStore(Loop& loop, const std::string& state_dir) : loop_(loop), files_(state_dir) {}

  const RecordFiles& files() const { return files_; }
  // `done` gets the outcome of the first attempt to write this version or a later one.
  using Done = std::function<void(const Result<void>&)>;
  void save(const protocol::Record& record, Done done = {});
  void remove(const std::string& job);
  bool is_busy() const { return !updates_.empty(); }
  bool is_busy_with(const std::string& job) const { return updates_.contains(job); }

 private:
  struct Update {
    std::optional<protocol::Record> latest;  // none: remove it
    bool outdated = false;                   // `latest` came after the work began
    bool failed = false;
    std::vector<Done> waiting;  // for `latest`
    Work work;
  };

  void update(const std::string& job, std::optional<protocol::Record> record);
  void write_out(const std::string& job);
  void written(const std::string& job, const Result<void>& outcome);

  Loop& loop_;
  RecordFiles files_;
  std::map<std::string, Update> updates_;
};

}  // namespace mpid
