#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <string>
#include <vector>

#include "mpictl/slurm/srun.hpp"
#include "mpid/protocol/step.pb.h"

namespace mpid {

// The step of Slurm's that holds a job's members, and our side of step.proto. It takes several if the nodes differ in
// what has to be asked for.
class Step {
 public:
  struct Part {
    std::string node_list;
    std::size_t nodes = 0;
    std::string resources;  // of each node, for --gres; empty for the job's
    std::string others;     // the allocation's other nodes. Slurm refuses --gres if one that is not excluded lacks them
  };
  struct Plan {
    std::string name;
    std::vector<Part> parts;
    protocol::StepOrders orders;        // without the environment
    std::chrono::milliseconds grace{};  // that a member may still need once its lead has gone
    bool outlives_losses = false;
  };
  struct Handlers {
    Callback on_running;                          // Slurm has started a task. That can take as long as a prolog does
    std::function<void(const Error&)> on_failed;  // a task has, or srun has ended
  };

  Step(Loop& loop, Handlers handlers) : loop_(loop), handlers_(std::move(handlers)), deadline_(loop) {}

  Result<void> start(const Plan& plan);
  void tell_port_of_lead(std::uint32_t port);
  void finish(Callback done);  // when srun has ended, by itself or not

 private:
  void send(const google::protobuf::MessageLite& message);
  void take_line(std::string_view line);
  void signal(int number) const;
  void srun_ended(int status);

  Loop& loop_;
  Handlers handlers_;
  std::chrono::milliseconds grace_{};
  std::list<Srun> sruns_;
  bool is_running_ = false;
  Timer deadline_;
  Callback done_;
};

}  // namespace mpid
