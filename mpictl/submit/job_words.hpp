// A job as the user describes it, before any value is checked.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mpictl/command.hpp"

namespace mpid {

struct ProgramWords {
  std::optional<std::string> ranks;
  std::optional<std::string> directory;
  std::vector<std::string> environment;  // NAME=VALUE
  std::vector<std::string> command;
};

struct JobWords {
  std::vector<ProgramWords> programs;
  std::optional<std::string> directory;  // for programs that name none
  std::vector<std::string> environment;  // for all programs
  std::optional<std::string> hosts;
  std::optional<std::string> hostfile;
  std::optional<std::string> excluded;
  std::optional<std::string> per_node;
  std::optional<std::string> cores_per_rank;
  std::optional<std::string> gpus_per_rank;
  std::optional<std::string> binding;
  std::optional<std::string> input;
  std::optional<std::string> output;
  std::optional<std::string> memory;
  std::optional<std::string> timeout;
  std::optional<std::string> warning;
  std::optional<std::string> name;
  std::optional<std::string> array;
  std::optional<std::string> topology;
  std::optional<std::string> profile;
  std::optional<std::string> trace;
  std::vector<std::string> after;
  std::vector<std::string> after_any;
  std::vector<std::string> settings;  // KEY=VALUE
  bool from_mpiexec = false;          // it stays on this node unless hosts are named
  bool check = false;
  bool cyclic = false;
  bool report_bindings = false;
  bool dedicated = false;
  bool label = false;
  bool append = false;
  bool detach = false;
  bool no_daemon = false;
  bool dry_run = false;
  bool json = false;
};

Result<JobWords> read_submit_arguments(Arguments arguments);

// Moves PROGRAM and its arguments into `program`. Returns what follows the next lone colon, if there is one; after
// "--" a colon is an argument like any other.
Result<std::optional<Arguments>> take_command(Arguments arguments, ProgramWords& program);

}  // namespace mpid
