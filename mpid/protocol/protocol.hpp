// What all the messages of this folder share.
#pragma once

#include <cstddef>
#include <cstdint>

namespace mpid::protocol {

// The version does not change when fields are added, only when old and new processes can no longer work together.
inline constexpr std::uint32_t version = 1;

inline constexpr std::size_t max_job_frame_bytes = std::size_t{32} << 20;  // between the processes of one job

inline constexpr int control_descriptor = 3;  // in a new supervisor

namespace exit_status {
inline constexpr int timed_out = 124;
inline constexpr int refused = 125;  // or ended by mpid
inline constexpr int cannot_run = 126;
inline constexpr int not_found = 127;
constexpr int of_signal(int signal) { return 128 + signal; }
}  // namespace exit_status

}  // namespace mpid::protocol
