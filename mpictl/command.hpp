// A command of mpictl is one file, which defines one Command:
//
//   const Command nodes{"nodes", "List the nodes and their state", run};
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mpid/base/result.hpp"

namespace mpid {

using Arguments = std::span<const std::string>;

struct Command {
  // Gets the words after the command's name, and returns the exit status. main prints an error, and exits 125.
  using Run = Result<int> (*)(Arguments arguments);

  Command(const char* name, const char* summary, Run run) noexcept;

  static std::vector<const Command*> all();  // by name

  const char* name;
  const char* summary;  // null for a command that is not for people
  Run run;
  const Command* previous;
};

// Writes "mpictl: MESSAGE" on standard error, each line made printable: it may come from another user's supervisor.
void print_message(std::string_view message);

// Writes all of `text` to standard output.
Result<void> print_output(std::string_view text);
Result<int> print_and_succeed(std::string_view text);

}  // namespace mpid
