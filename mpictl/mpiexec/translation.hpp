#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mpictl/submit/job_words.hpp"

namespace mpid {

using Word = std::optional<std::string>;

// What the flags before one program say of it, beyond its ProgramWords.
struct ProgramFlags {
  Word hosts;
  Word hostfile;
  bool is_hydras = false;  // the flag that gave one of those
  Word per_node;
  bool starts_again = false;  // at the first host, when each has `per_node` ranks
  Word search_path;
  Word inherited;  // the names of the only variables that it gets
};

// What the flags of mpiexec have said so far. Values that are small languages are read once all are known.
struct Translation {
  JobWords job;
  std::vector<ProgramFlags> programs;

  Word map_by;
  Word rank_by;
  Word bind_to;
  Word cpu_set;
  Word rankfile;
  Word default_hostfile;
  bool rankfile_is_physical = false;
  bool threads_are_cpus = false;
  bool avoids_this_node = false;
  bool keeps_to_slots = false;

  Word output_folder;
  Word output_files;
  Word error_files;
  Word label_pattern;
  bool stamps_time = false;
  bool merges_streams = false;

  Word inherited;
  Word universe_size;
  Word networks;
  Word pid_file;
  Word btl;
  Word pml;
  Word file_of_programs;
  std::vector<std::string> warnings;
  bool reads_tune_file = false;
  bool wants_help = false;
  bool wants_version = false;
};

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

}  // namespace mpid
