// The command line of one command. CLI11 parses it, behind this header.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mpictl/command.hpp"

namespace mpid {

class Options {
 public:
  // `usage` follows "Usage: ", and `epilogue` (examples) ends the help.
  Options(const std::string& usage, const std::string& description, const std::string& epilogue = {});
  ~Options();

  // `names` is "--all" or "-n,--ranks". The targets must live until parsing is done.
  void flag(const std::string& names, bool& target, const std::string& help);
  void value(const std::string& names, const std::string& placeholder, std::optional<std::string>& target,
             const std::string& help);  // the last one counts
  void values(const std::string& names, const std::string& placeholder, std::vector<std::string>& target,
              const std::string& help);                                                    // may be repeated
  void positional(const std::string& name, std::string& target, const std::string& help);  // required
  void positionals(const std::string& name, std::vector<std::string>& target, const std::string& help);  // any number

  // Both print the help and exit if it is asked for.
  Result<void> parse(Arguments arguments);
  // Stops at the first word that is neither an option nor its value, or at "--", and returns the words from there on.
  Result<Arguments> parse_leading(Arguments arguments);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace mpid
