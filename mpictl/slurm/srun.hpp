#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "mpictl/slurm/commands.hpp"
#include "mpid/containment/child.hpp"
#include "mpid/event/connection.hpp"

namespace mpid {

// An srun of ours. Its input is frames, its output is lines, and its errors are ours.
class Srun {
 public:
  struct Handlers {
    std::function<void(std::string_view line)> on_line;
    std::function<void(int status)> on_exit;  // after the last line
  };

  Srun(Loop& loop, Handlers handlers) : loop_(loop), handlers_(std::move(handlers)) {}

  Result<void> start(const ExecList& words, const ExecList& environment);
  bool is_running() const { return static_cast<bool>(process_.pidfd); }
  void send(const std::string& frame);
  void close_input() { input_.reset(); }
  void signal(int number) const;

 private:
  bool read_lines();
  void await_lines();
  void reap();

  Loop& loop_;
  Handlers handlers_;
  Child process_;
  std::optional<Watch> exit_watch_;
  std::unique_ptr<UnixConnection> input_;
  Fd output_;
  std::optional<Watch> output_watch_;
  std::string unread_;
};

}  // namespace mpid
