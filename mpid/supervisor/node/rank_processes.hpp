#pragma once

#include <array>
#include <csignal>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "mpid/containment/rank_enclosure.hpp"
#include "mpid/event/lifetime.hpp"
#include "mpid/supervisor/node/context/local_world.hpp"
#include "mpid/supervisor/node/rank_exec.hpp"

namespace mpid {

class PmiService;

// The processes of one world on one node: checks their programs, starts them, and notices their ends.
// It sends the lead `prepared` and `started` itself.
class RankProcesses {
 public:
  struct Hooks {
    std::function<Result<std::array<Fd, 3>>(std::uint32_t rank)> open_streams;
    std::function<void(std::uint32_t rank, const siginfo_t& exit)> on_exit;  // it may destroy this
  };

  RankProcesses(const JobContext& job, RankEnclosure& enclosure, std::shared_ptr<const LocalWorld> world,
                std::string supervisor_socket, Hooks hooks);

  void start(PmiService* pmi);  // null unless the ranks keep their own MPI; it must outlive this
  void hold(bool held);         // while held, no further rank is started
  void stop_starting();
  void signal(int signal);
  void for_each_running(const std::function<void(std::uint32_t rank, pid_t pid)>& visit) const;
  bool complete() const { return running_ == 0 && !starting_; }

 private:
  using Programs = std::map<std::uint32_t, PreparedProgram>;
  struct Process {
    pid_t pid = 0;
    Fd pidfd;  // empty once reaped
    std::optional<Watch> exit_watch;
    std::optional<Timer> retry;
  };

  void prepare();
  void report_prepared(const std::optional<Cause>& failure);
  std::optional<Cause> refusal_of_spawn() const;
  void start_first_batch();
  void start_some();
  Result<void> start_up_to(std::size_t end);
  void watch(Child child);
  void read_exec_reports();
  void report_started(const std::optional<Cause>& failure);
  void reap(std::size_t local_rank);
  const protocol::CpuSet* cpus_of(std::size_t local_rank) const;
  std::string describe(std::uint32_t rank) const;

  const JobContext& job_;
  RankEnclosure& enclosure_;
  std::shared_ptr<const LocalWorld> world_;
  std::string supervisor_socket_;
  Hooks hooks_;
  Programs programs_;
  PmiService* pmi_ = nullptr;
  std::deque<Process> processes_;  // by local rank
  std::size_t running_ = 0;
  bool starting_ = true;
  bool held_ = false;
  Timer next_batch_;
  Fd report_reader_;  // each child keeps the other end open until its exec, or writes an ExecFailure
  Fd report_writer_;
  std::optional<Watch> report_watch_;
  Lifetime lifetime_;
};

}  // namespace mpid
