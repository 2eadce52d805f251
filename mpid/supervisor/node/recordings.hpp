#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "mpid/base/fd.hpp"
#include "mpid/supervisor/common/rank_key.hpp"
#include "mpid/supervisor/node/hangs/lookup.hpp"
#include "mpid/supervisor/node/lead_clock.hpp"

namespace mpid {

// Keeps a Recording (mpid/base/recording.hpp) for each MPI program that a watched job runs on this node.
class Recordings {
 public:
  struct Place {
    Fd file;
    std::uint64_t offset = 0;
  };

  explicit Recordings(const JobContext& job) : job_(job), clock_(job) {}

  void start_clock();
  void take_reading(const protocol::ClockReading& reading) { clock_.take_answer(reading); }

  Result<Place> add(RankKey key, std::uint64_t world_id);
  void note_exit(RankKey key);

  // Once all ranks have ended. It looks up their call sites, and sends the lead what they have recorded.
  void send_all(Callback done);

 private:
  struct Program {
    protocol::RankRecording message;
    std::vector<int> lookups;  // by site
  };

  void read(std::size_t index, protocol::Lookup& lookup, std::map<std::string, int>& known);
  void send_named(const protocol::Found& found);

  const JobContext& job_;
  LeadClock clock_;
  Fd file_;
  std::vector<Program> programs_;  // in the order of their areas
  std::map<RankKey, std::size_t> running_;
  std::optional<LookupProcess> lookup_;
};

}  // namespace mpid
