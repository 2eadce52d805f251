// Job ids: the node that took the job, and the millisecond at which it did, as in "n1-1k7f9x2ab".
// The tasks of an array add their index (protocol/array.hpp).
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace mpid {

class JobIds {
 public:
  explicit JobIds(std::string_view node);

  std::string next();
  void skip_past(std::string_view earlier_id);  // so that no id comes again after the clock was set back

 private:
  std::string tag_;
  std::uint64_t last_ = 0;
};

// For a job that no daemon took. Inside a job of Slurm it has that one's number, as in "s4711-x3k9-1k7f9x2ab".
std::string daemonless_job_id(std::optional<std::uint32_t> slurm_job = {});
std::optional<std::uint32_t> slurm_job_in(std::string_view id);
std::uint64_t time_ms_in(std::string_view id);  // since 1970

// Whether `text` has the form of an id, and so is safe in a path or a unit's name.
bool is_job_id(std::string_view text);

// The id, a dot, and a hash of the id and `maker`. No person and no other maker would give a folder that name.
std::string sealed(const std::string& id, const std::string& maker);

bool was_taken_by(std::string_view id, std::string_view node);

}  // namespace mpid
