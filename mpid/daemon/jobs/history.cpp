#include "mpid/daemon/jobs/history.hpp"

#include <algorithm>

#include "mpid/base/wall_clock.hpp"

namespace mpid {

void History::keep_for(std::chrono::milliseconds duration) {
  duration_ = duration;
  trim();
}

void History::add(const protocol::JobInfo& job) {
  forget(job.id());
  const Entry& entry = jobs_[job.id()] = {job.SerializeAsString(), job.uid(), job.ended_ms()};
  Share& share = shares_[entry.uid];
  share.by_end.emplace(entry.ended_ms, job.id());
  share.bytes += entry.serialised.size();
  bytes_ += entry.serialised.size();
  trim();
}

void History::forget(const std::string& job) {
  const auto found = jobs_.extract(job);
  if (!found) return;
  const Entry& entry = found.mapped();
  Share& share = shares_.at(entry.uid);
  share.by_end.erase({entry.ended_ms, job});
  share.bytes -= entry.serialised.size();
  bytes_ -= entry.serialised.size();
  if (share.by_end.empty()) shares_.erase(entry.uid);
}

std::optional<protocol::JobInfo> History::find(const std::string& job) const {
  const auto found = jobs_.find(job);
  protocol::JobInfo info;
  if (found == jobs_.end() || !info.ParseFromString(found->second.serialised)) return std::nullopt;
  return info;
}

void History::list(protocol::JobList& list) const {
  for (const auto& [id, entry] : jobs_) list.add_jobs()->ParseFromString(entry.serialised);
}

void History::trim() {
  const auto first_by = [this](auto measure) -> const Share& {
    return std::ranges::min_element(shares_, {}, [&](const auto& entry) { return measure(entry.second); })->second;
  };
  while (jobs_.size() > max_jobs) drop_oldest(first_by([](const Share& share) { return -std::ssize(share.by_end); }));
  while (bytes_ > max_bytes)
    drop_oldest(first_by([](const Share& share) { return -static_cast<ssize_t>(share.bytes); }));
  const auto kept_ms = static_cast<std::uint64_t>(duration_.count());
  const auto oldest_end = [](const Share& share) { return share.by_end.begin()->first; };
  while (!shares_.empty()) {
    const Share& share = first_by(oldest_end);
    const std::uint64_t expiry_ms = oldest_end(share) + kept_ms;
    if (const std::uint64_t now_ms = wall_clock_ms(); kept_ms > 0 && expiry_ms > now_ms)
      return expiry_.start(std::chrono::milliseconds{std::min(expiry_ms - now_ms, kept_ms)}, [this] { trim(); });
    drop_oldest(share);
  }
}

void History::drop_oldest(const Share& share) {
  const std::string job = share.by_end.begin()->second;
  records_.remove(job);
  forget(job);
}

}  // namespace mpid
