#include "mpid/daemon/jobs/history.hpp"

#include "mpid/base/wall_clock.hpp"

namespace mpid {

void History::keep_for(std::chrono::milliseconds duration) {
  duration_ = duration;
  trim();
}

void History::add(const protocol::JobInfo& job) {
  bytes_ += (jobs_[job.id()] = job.SerializeAsString()).size();
  by_end_.emplace(job.ended_ms(), job.id());
  trim();
}

std::optional<protocol::JobInfo> History::find(const std::string& job) const {
  const auto found = jobs_.find(job);
  protocol::JobInfo info;
  if (found == jobs_.end() || !info.ParseFromString(found->second)) return std::nullopt;
  return info;
}

void History::list(protocol::JobList& list) const {
  for (const auto& [id, serialised] : jobs_) list.add_jobs()->ParseFromString(serialised);
}

void History::trim() {
  const auto kept_ms = static_cast<std::uint64_t>(duration_.count());
  while (!by_end_.empty()) {
    const auto& [ended_ms, id] = *by_end_.begin();
    const std::uint64_t now_ms = wall_clock_ms();
    if (kept_ms > 0 && ended_ms + kept_ms > now_ms && jobs_.size() <= max_jobs && bytes_ <= max_bytes) {
      return expiry_.start(std::chrono::milliseconds{std::min(ended_ms + kept_ms - now_ms, kept_ms)},
                           [this] { trim(); });
    }
    records_.remove(id);
    bytes_ -= jobs_.extract(id).mapped().size();
    by_end_.erase(by_end_.begin());
  }
}

}  // namespace mpid
