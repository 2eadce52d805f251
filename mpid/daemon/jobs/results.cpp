#include "mpid/daemon/jobs/results.hpp"

#include <endian.h>
#include <sys/socket.h>

#include "mpid/base/text.hpp"
#include "mpid/base/wall_clock.hpp"
#include "mpid/daemon/mesh/calls.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_reason_bytes = 8192;
constexpr std::size_t max_usage_bytes = 512;
constexpr std::size_t max_mpi_reason_bytes = 1024;
constexpr std::size_t max_bytes_of_losses = 16384;

}  // namespace

protocol::Cancel failure(const std::string& reason) {
  protocol::Cancel cancel;
  cancel.set_exit_status(protocol::exit_status::refused);
  cancel.set_reason(reason);
  return cancel;
}

protocol::Cancel failure(const Error& why) {
  protocol::Cancel cancel = failure(why.message());
  cancel.set_lost_race(why.error_number() == lost_race);
  return cancel;
}

protocol::JobResult result_of(const protocol::Cancel& cancel) {
  protocol::JobResult result;
  result.set_exit_status(cancel.exit_status());
  result.set_reason(cancel.reason());
  result.set_cancelled(cancel.cancelled());
  result.set_lost_race(cancel.lost_race());
  return result;
}

protocol::MpiUsed vetted(const protocol::MpiUsed& reported) {
  protocol::MpiUsed mpi;
  mpi.set_linked(reported.linked());
  mpi.set_reason(printable(std::string_view{reported.reason()}.substr(0, max_mpi_reason_bytes)));
  return mpi;
}

protocol::JobResult vetted(const protocol::JobResult& reported, const protocol::JobInfo& job) {
  protocol::JobResult result;
  result.set_exit_status(reported.exit_status() & 0xff);
  result.set_cancelled(reported.cancelled());
  result.set_reason_in_output(reported.reason_in_output());
  result.set_lost_race(reported.lost_race() && job.started_ms() == 0);
  std::vector<std::string> lines;
  for (const std::string_view line : split(std::string_view{reported.reason()}.substr(0, max_reason_bytes), "\n")) {
    lines.push_back(printable(line));
  }
  result.set_reason(join(lines, "\n"));
  std::size_t bytes_of_losses = 0;
  for (const std::string& loss : reported.losses()) {
    if ((bytes_of_losses += loss.size() + 1) > max_bytes_of_losses) break;
    result.add_losses(printable(loss));
  }
  if (reported.has_mpi()) *result.mutable_mpi() = vetted(reported.mpi());
  for (const protocol::NodeUsage& usage : reported.usage()) {
    if (result.usage_size() > job.nodes_size() || usage.ByteSizeLong() > max_usage_bytes) break;
    *result.add_usage() = usage;
  }
  return result;
}

std::size_t max_result_bytes(const protocol::JobInfo& job) {
  return max_reason_bytes + max_mpi_reason_bytes + max_bytes_of_losses + (max_usage_bytes * (job.nodes_size() + 1));
}

void set_ended(protocol::JobInfo& job, const protocol::JobResult& result) {
  *job.mutable_result() = result;
  if (result.has_mpi()) job.set_allocated_mpi(job.mutable_result()->release_mpi());
  job.set_state(result.cancelled()          ? protocol::JobInfo::CANCELLED
                : result.exit_status() == 0 ? protocol::JobInfo::SUCCEEDED
                                            : protocol::JobInfo::FAILED);
  job.set_ended_ms(wall_clock_ms());
  job.clear_waits_for();
}

// Without these lists the frame fits any socket's buffer.
void tell_result(Fd client, protocol::JobResult result) {
  result.clear_usage();
  result.clear_losses();
  protocol::ToClient message;
  *message.mutable_result() = std::move(result);
  tell(std::move(client), message);
}

void tell(Fd client, const protocol::ToClient& message) {
  std::string frame = message.SerializeAsString();
  const std::uint32_t size = htole32(static_cast<std::uint32_t>(frame.size()));
  frame.insert(0, reinterpret_cast<const char*>(&size), sizeof size);
  ::send(client.get(), frame.data(), frame.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

}  // namespace mpid
