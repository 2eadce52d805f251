#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "mpid/containment/abandoned_memory.hpp"
#include "mpid/supervisor/node/hangs/survey_responder.hpp"
#include "mpid/supervisor/node/pmi/pmi_service.hpp"
#include "mpid/supervisor/node/rank_processes.hpp"
#include "mpid/supervisor/node/rank_server.hpp"
#include "mpid/supervisor/node/streams/rank_inputs.hpp"
#include "mpid/supervisor/node/streams/rank_outputs.hpp"
#include "mpid/supervisor/node/teardown.hpp"
#include "mpid/supervisor/node/world_service.hpp"

namespace mpid {

// One node's part of a job: it does what the lead says (link.proto), and reports what the ranks do. It does not know
// whether the lead is in this process.
class Node final : public OwnNode {
 public:
  Node(Loop& loop, const protocol::Assignment& assignment, SendToLead send);

  void receive(protocol::ToNode message) override;
  void pause_output(bool paused) override { outputs_.pause(paused); }
  void hand_input(Fd input) override { direct_input_ = std::move(input); }

  void terminate(int signal);
  void lose_lead();

 private:
  struct World {
    World(Node& node, const std::shared_ptr<const LocalWorld>& layout);

    std::shared_ptr<const LocalWorld> layout;
    std::unique_ptr<PmiService> pmi;  // only for a first world that keeps its own MPI
    WorldService service;
    RankProcesses processes;
    bool mpi_done = false;
  };

  Result<void> take_plan(protocol::JobPlan plan);
  void prepare(protocol::WorldPlan plan);
  Result<protocol::GpuGrant> choose_gpus(const LocalWorld& world) const;
  void keep_linked(const protocol::KeepLinked& order);
  void take_answer(const protocol::RankAnswer& answer);
  void drop(std::uint32_t world);
  void suspend(bool suspended);
  void wind_down(bool nearly_over);
  void report_mpi_done(World& world) const;
  Signaller::Job describe_processes() const;
  void survey(protocol::Survey survey);
  void greet(RankConnection& connection, const wire::Hello& hello);
  void report_crash(RankConnection& connection, const wire::Crash& crash);
  Result<std::array<Fd, 3>> open_streams(std::uint32_t world, std::uint32_t rank);
  bool reads_input(std::uint32_t world, std::uint32_t rank) const;
  Result<Fd> open_input(std::uint32_t world, std::uint32_t rank);
  void rank_exited(std::uint32_t world, std::uint32_t rank, const siginfo_t& exit);
  void report_cut_short() const;
  void report_finished();
  World* find(std::uint32_t world);
  World* find_by_id(std::uint64_t id);
  PmiService* find_pmi();

  JobContext job_;
  std::unique_ptr<RankEnclosure> enclosure_;
  std::unique_ptr<RankServer> server_;
  RankOutputs outputs_;
  RankInputs inputs_;
  Fd direct_input_;
  std::set<std::string> input_names_;
  MpiRanks mpi_ranks_{job_};
  SurveyResponder survey_responder_{job_, mpi_ranks_};
  FailureLines failure_lines_{job_};
  Recordings recordings_{job_};
  std::map<std::uint32_t, World> worlds_;
  std::optional<MemoryClaims> memory_claims_;  // only for a job that keeps its own MPI
  bool suspended_ = false;
  std::optional<Teardown> teardown_;
  std::optional<std::chrono::steady_clock::time_point> lead_lost_at_;
};

}  // namespace mpid
