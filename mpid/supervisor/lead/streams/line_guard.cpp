#include "mpid/supervisor/lead/streams/line_guard.hpp"

#include <algorithm>

namespace mpid {

void LineGuard::add(protocol::RankOutput output) {
  if (may_write(output)) {
    write(std::move(output));
    if (!owner_) write_waiting();
    return;
  }
  waiting_bytes_ += output.data().size();
  waiting_.push_back(std::move(output));
  if (waiting_bytes_ > max_waiting_bytes || waiting_.size() > max_waiting_pieces) return flush();
  if (!timer_.running()) timer_.start(max_wait, [this] { flush(); });
}

void LineGuard::flush() {
  while (!waiting_.empty()) {
    owner_.reset();
    write_waiting();
  }
}

bool LineGuard::may_write(const protocol::RankOutput& output) const {
  return !owner_ || owner_ == Rank{output.world(), output.rank()};
}

void LineGuard::write(protocol::RankOutput output) {
  const bool ends_line = output.data().ends_with('\n') || output.data().ends_with('\r');
  owner_ = ends_line ? std::nullopt : std::optional{Rank{output.world(), output.rank()}};
  write_(std::move(output));
}

void LineGuard::write_waiting() {
  while (true) {
    const auto next = std::find_if(waiting_.begin(), waiting_.end(), std::bind_front(&LineGuard::may_write, this));
    if (next == waiting_.end()) break;
    protocol::RankOutput output = std::move(*next);
    waiting_.erase(next);
    waiting_bytes_ -= output.data().size();
    write(std::move(output));
  }
  waiting_.empty() ? timer_.cancel() : timer_.start(max_wait, [this] { flush(); });
}

}  // namespace mpid
