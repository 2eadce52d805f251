// What a new rank does between fork and exec.
#pragma once

#include <sched.h>
#include <sys/resource.h>

#include <array>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "mpid/base/fd.hpp"
#include "mpid/supervisor/common/messages.hpp"
#include "mpid/supervisor/node/program/environment.hpp"
#include "mpid/supervisor/node/program/executable.hpp"
#include "mpid/supervisor/node/program/inspection.hpp"

namespace mpid {

// One program of a world, checked on this node.
struct PreparedProgram {
  std::vector<std::string> command;
  std::string directory;
  Executable executable;
  Environment environment;
  Inspection inspection;
};

// It may block. `who` is "rank 0 on node n1", for the cause of a failure.
std::variant<PreparedProgram, Cause> prepare_program(const protocol::Assignment& assignment,
                                                     const protocol::Inheritance& inheritance,
                                                     const protocol::Program& program, const std::string& who);

// What a child that could not become a rank writes to its report pipe.
struct ExecFailure {
  enum class Step : std::uint8_t { descriptors, directory, binding, program };
  std::uint32_t rank = 0;
  Step step{};
  int error_number = 0;
};

Cause explain(const ExecFailure& failure, const PreparedProgram& program, const std::string& who);

// Starts one rank. All data is prepared before the fork, since the child may only make system calls.
class RankExec {
 public:
  // The program and the inheritance must outlive this. Without a third stream, errors go to the second.
  RankExec(std::uint32_t rank, const PreparedProgram& program, const protocol::Inheritance& inheritance,
           std::vector<std::string> identity, std::array<Fd, 3> streams);

  void bind_to(const protocol::CpuSet& cpus);
  void admit_debuggers() { admits_debuggers_ = true; }                 // of the same user, also under Yama
  void pass_on(Fd descriptor) { passed_on_ = std::move(descriptor); }  // the rank inherits it under the same number
  [[noreturn]] void run(int report_pipe) const;

 private:
  void inherit_limits_and_signals() const;

  std::uint32_t rank_;
  pid_t supervisor_ = ::getpid();
  bool admits_debuggers_ = false;
  const PreparedProgram& program_;
  const protocol::Inheritance& inheritance_;
  std::vector<std::string> identity_;
  std::array<Fd, 3> streams_;
  Fd passed_on_;
  std::vector<const char*> arguments_;
  std::vector<const char*> shell_arguments_;
  std::vector<const char*> environment_;
  std::vector<cpu_set_t> cpus_;
};

}  // namespace mpid
