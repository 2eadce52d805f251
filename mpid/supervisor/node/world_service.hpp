#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mpid/supervisor/node/context/local_world.hpp"
#include "mpid/supervisor/node/hangs/failure_lines.hpp"
#include "mpid/supervisor/node/hangs/mpi_ranks.hpp"
#include "mpid/supervisor/node/rank_server.hpp"
#include "mpid/supervisor/node/recordings.hpp"
#include "mpid/supervisor/node/segment.hpp"

namespace mpid {

// Serves the rank wire to one world's ranks on this node, with the lead's help where other nodes are involved.
class WorldService {
 public:
  // What serves the ranks of all worlds.
  struct NodeParts {
    MpiRanks& mpi_ranks;
    FailureLines& failure_lines;
    Recordings& recordings;
  };

  WorldService(const JobContext& job, NodeParts parts, std::shared_ptr<const LocalWorld> world);
  ~WorldService();

  void greet(RankConnection& connection, std::uint32_t rank);

  // From the lead.
  void take_endpoint(const protocol::RankText& endpoint);
  void release(std::uint32_t round_number);
  void answer(const protocol::RankAnswer& answer);
  void take_loss(const protocol::Loss& loss);
  void take_interruption(const std::string& fields);
  void take_decision(const protocol::RankText& decision);

  // Fills in how far the rank, whose process has ended, came in MPI. If the job goes on, a program that has outlived
  // it is killed.
  void close_rank(protocol::RankEnded& ended, bool job_goes_on);

  // Called repeatedly while the job is being stopped, after its ranks have been signalled.
  void wind_down(Awaited awaited);
  bool is_mpi_done() const;  // no rank here will call MPI again

 private:
  struct RankState {
    // The program of a rank may outlive the script that started it.
    bool is_gone() const { return in_mpi ? connection == nullptr : closed; }

    RankConnection* connection = nullptr;  // from Welcome on; a session may need it after Released
    pid_t mpi_pid = 0;                     // the last process that got a Welcome as this rank
    std::uint32_t rounds_begun = 0;
    bool in_mpi = false;
    bool finalizing = false;
    bool asking = false;  // the lead owes it an Answer
    bool failed = false;  // it has sent Abort or LinkFailed, and waits to be killed
    bool closed = false;
    bool is_being_killed = false;
    bool lost = false;
  };
  struct EndpointSlot {
    std::optional<std::string> content;
    std::vector<std::size_t> waiting_local_ranks;
  };
  struct Round {
    Segment segment;
    std::map<std::uint32_t, EndpointSlot> endpoints;  // by rank
    std::size_t finalizing = 0;
    std::size_t departed = 0;
    bool reported = false;  // `finalizing` has been sent to the lead
  };

  Result<void> welcome(RankConnection& connection, std::size_t local_rank);
  wire::Welcome make_welcome(std::size_t local_rank, std::uint32_t round_number) const;
  void receive(std::size_t local_rank, wire::Kind kind, std::string_view fields);
  void handle(std::size_t local_rank, const wire::Endpoint& endpoint);
  void handle(std::size_t local_rank, const wire::FindEndpoint& question);
  void handle(std::size_t local_rank, const wire::Finalize& /*finalize*/);
  void handle(std::size_t local_rank, const wire::Abort& abort);
  void handle(std::size_t local_rank, const wire::LinkFailed& failure);
  void handle(std::size_t local_rank, const wire::Spawn& spawn);
  void handle(std::size_t local_rank, const wire::Name& name);
  void handle(std::size_t local_rank, const wire::Warning& warning);
  void handle(std::size_t local_rank, const wire::Interruption& interruption);
  void handle(std::size_t local_rank, const wire::Proposal& proposal);
  void mail_loss(std::size_t local_rank, const protocol::Loss& loss);
  void report_if_survivors_finalize();
  void report_finalizing(std::uint32_t round_number);
  void program_exited(std::size_t local_rank);
  void depart(std::size_t local_rank);
  template <class Message>
  void mail(std::size_t local_rank, std::uint32_t round_number, Message message);
  void mail_frame(std::size_t local_rank, std::uint32_t round_number, const wire::Frame& frame);

  void log_call(std::size_t local_rank, const char* call) const;
  bool spans_nodes() const { return world_->ranks.size() < world_->size(); }
  std::uint32_t round_of(std::size_t local_rank) const { return states_[local_rank].rounds_begun - 1; }
  protocol::RankId id_of(std::size_t local_rank) const;

  const JobContext& job_;
  MpiRanks& mpi_ranks_;
  FailureLines& failure_lines_;
  Recordings& recordings_;
  std::shared_ptr<const LocalWorld> world_;
  std::vector<RankState> states_;  // by local rank
  std::map<std::uint32_t, Round> rounds_;
  // For ranks that call MPI_Init later.
  std::vector<protocol::Loss> losses_;
  std::vector<std::string> interruptions_;
};

}  // namespace mpid
