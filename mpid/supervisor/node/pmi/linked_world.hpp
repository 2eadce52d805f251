#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "mpid/base/rank_wire.hpp"
#include "mpid/supervisor/common/limits.hpp"
#include "mpid/supervisor/node/context/local_world.hpp"

namespace mpid {

// This node's ranks in a job that keeps its own MPI. The PMI-1 and PMIx servers report the ranks' requests here, and
// this class sends the lead the same messages as WorldService does for ranks on our library.
class LinkedWorld {
 public:
  using OnData = std::function<void(const std::string&)>;
  using OnAnswer = std::function<void(const protocol::RankAnswer&)>;

  LinkedWorld(const JobContext& job, std::shared_ptr<const LocalWorld> world);

  const JobContext& job() const { return job_; }
  const LocalWorld& layout() const { return *world_; }
  std::uint32_t universe_size() const;
  std::string name() const;  // not known outside the job
  std::string folder() const { return job_.assignment.session_directory() + "/.pmi"; }

  bool in_mpi(std::size_t local_rank) const { return states_[local_rank].in_mpi; }
  void begin(std::size_t local_rank, protocol::RankId::Protocol protocol);
  void finalize(std::size_t local_rank);
  void program_exited(std::size_t local_rank);                     // its MPI program has ended
  void abort(std::size_t local_rank, int code, Callback dismiss);  // `dismiss` makes it exit, if the signal does not
  void fail(std::size_t local_rank, const std::string& reason);
  void refuse(std::size_t local_rank, const char* function);
  void print_error(std::size_t local_rank, std::string_view text);  // to the rank's standard error

  // A barrier of `nodes` nodes that also gathers their data. Fences of one `kind` are matched in order.
  void fence(const std::string& kind, std::uint32_t nodes, std::string data, OnData done);
  void ask(std::size_t local_rank, wire::Name question, OnAnswer done);

  // From the lead.
  void take(const protocol::Fence& fence);
  bool take(const protocol::RankAnswer& answer);  // false if the question was not ours

  void close_rank(protocol::RankEnded& ended);  // as in WorldService, for a rank that has been here

  // As in WorldService.
  void wind_down(Awaited awaited);
  bool is_gone(std::size_t local_rank) const { return states_[local_rank].gone; }
  bool is_mpi_done() const;

 private:
  struct RankState {
    std::uint32_t rounds_begun = 0;
    protocol::RankId::Protocol protocol{};  // of its latest round
    bool in_mpi = false;
    bool closed = false;
    bool gone = false;  // it will enter no further barrier
    Callback dismiss;
    std::deque<OnAnswer> questions;
  };

  void send_question(std::size_t local_rank, wire::Name question, OnAnswer done);
  protocol::RankId id_of(std::size_t local_rank) const;

  const JobContext& job_;
  std::shared_ptr<const LocalWorld> world_;
  std::vector<RankState> states_;  // by local rank
  std::map<protocol::RankId::Protocol, std::uint32_t> rounds_reported_;
  std::map<std::string, std::uint64_t> fences_begun_;  // by kind
  std::map<std::string, OnData> open_fences_;          // by name
};

}  // namespace mpid
