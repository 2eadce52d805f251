// The environment of ranks: the submitter's, less what describes another job or node, plus our own variables.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mpid/supervisor/node/context/local_world.hpp"

namespace mpid {

class Environment {
 public:
  std::optional<std::string_view> get(std::string_view name) const;
  void set(std::string_view name, std::string_view value);
  void put(const std::string& entry);  // NAME=VALUE
  void unset(std::string_view name);

  std::vector<std::string> entries;
};

// The environment that the ranks of one program share on this node. It may block.
Environment program_environment(const protocol::Assignment& assignment, const protocol::Inheritance& inheritance,
                                const protocol::Program& program);

// For ranks that write to a pipe: Python would buffer 8 KiB there, and lose them if the job is ended.
void ask_for_prompt_output(Environment& environment);

// Only Python itself can tell at which line of a script it has crashed.
void ask_for_tracebacks(Environment& environment);

// The variables that give one rank its identity. program_environment() contains none of them.
std::vector<std::string> identity_variables(const JobContext& job, const std::string& supervisor_socket,
                                            const LocalWorld& world, std::size_t local_rank);

}  // namespace mpid
