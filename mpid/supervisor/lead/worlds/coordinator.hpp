#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "mpid/supervisor/lead/nodes/job_nodes.hpp"
#include "mpid/supervisor/lead/worlds/arbiter.hpp"
#include "mpid/supervisor/lead/worlds/failure_policy.hpp"
#include "mpid/supervisor/lead/worlds/name_service.hpp"
#include "mpid/supervisor/lead/worlds/spawn_placement.hpp"
#include "mpid/supervisor/lead/worlds/world.hpp"

namespace mpid {

// Coordinates the job's worlds across nodes: it starts each world on all of its nodes or on none, passes endpoint
// addresses on, holds the barrier of MPI_Finalize, and serves spawns and published names. It does no I/O itself.
class Coordinator {
 public:
  struct Handlers {
    Callback on_prepared;  // every node can start the first world; call start_first()
    Callback on_started;
    std::function<void(const std::string&)> on_notice;
    FailurePolicy::Handlers on_failure;
    Callback on_all_ended;
    // One at a time. It is answered with start_spawned().
    std::function<void(std::uint32_t asking_node, const protocol::SpawnQuestion&)> on_spawn;
  };

  Coordinator(JobNodes& nodes, Handlers handlers);

  void prepare_first(const Repeated<protocol::Program>& programs, std::vector<std::uint32_t> node_of_rank,
                     const std::string& parent_port);
  void start_first();
  void start_spawned(Result<SpawnPlaces> places);
  std::vector<std::uint32_t> ranks_on_nodes() const;  // that run, or are being started
  void receive(std::uint32_t node, const protocol::ToLead& message);
  void lose_node(std::uint32_t node);

  void outlive_losses() { policy_.job_goes_on = true; }
  bool outlives_losses() const { return policy_.job_goes_on; }
  void go_on_without(std::uint32_t node, const Cause& cause);

  // The job is ending. No further world starts, and MPI_Finalize no longer waits for nodes whose ranks are gone.
  void stop();

  std::string describe_running() const { return policy_.describe_running(); }

 private:
  World& prepare(const Repeated<protocol::Program>& programs, std::vector<std::uint32_t> node_of_rank,
                 const std::string& parent_port);
  void start(World& world);
  bool count_report(const protocol::WorldReport& report);
  void prepared(const protocol::WorldReport& report);
  void started(const protocol::WorldReport& report);
  void receive_about_rank(std::uint32_t node, World& world, const protocol::ToLead& message);
  void joined(World& world, const protocol::RankId& rank);
  void note_mpi_done(World& world, std::uint32_t node);
  void release_finalized(World& world);
  void hand_out_endpoint(World& world, const protocol::RankId& rank);
  void rank_ended(World& world, const protocol::RankEnded& ended);
  void lose_ranks(World& world, std::vector<std::uint32_t> ranks);
  void abandon_spawn(World& world, const Error& why);
  void spawn(std::uint32_t node, const protocol::SpawnQuestion& question);
  void answer(const protocol::RankId& rank, const Result<std::string>& outcome, std::uint64_t world_id = 0);
  void forget(std::uint32_t world);

  JobNodes& nodes_;
  Handlers handlers_;
  Worlds worlds_;
  std::deque<std::pair<std::uint32_t, protocol::SpawnQuestion>> unplaced_;  // with the nodes that ask
  std::uint32_t next_world_ = 0;
  bool warned_ = false;
  bool stopped_ = false;
  Arbiter arbiter_{nodes_};
  FailurePolicy policy_;
  NameService names_;
};

}  // namespace mpid
