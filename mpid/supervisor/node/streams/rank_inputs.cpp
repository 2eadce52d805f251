#include "mpid/supervisor/node/streams/rank_inputs.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>

namespace mpid {

Result<Fd> RankInputs::open() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) < 0) return errno_error("pipe for input");
  ::fcntl(ends[1], F_SETFL, O_NONBLOCK);
  pipes_.emplace_back(loop_, Fd{ends[1]});
  return Fd{ends[0]};
}

void RankInputs::add(std::string bytes) {
  if (pipes_.empty()) return;
  chunks_.push_back(std::move(bytes));
  if (chunks_.size() == 1) feed();
}

void RankInputs::feed() {
  while (!chunks_.empty()) {
    const std::string& chunk = chunks_.front();
    pipes_.remove_if([&](Pipe& pipe) { return chunk.empty() || !write_chunk(pipe, chunk); });
    if (pipes_.empty()) {
      chunks_.clear();
      handlers_.on_all_closed();
      return;
    }
    if (std::any_of(pipes_.begin(), pipes_.end(), [](const Pipe& pipe) { return pipe.full; })) return;
    for (Pipe& pipe : pipes_) pipe.written_bytes = 0;
    handlers_.on_taken(chunk.size());
    chunks_.pop_front();
  }
}

// Returns whether the pipe still has a reader.
bool RankInputs::write_chunk(Pipe& pipe, const std::string& chunk) {
  while (!pipe.full && pipe.written_bytes < chunk.size()) {
    const ssize_t count = ::write(pipe.end.get(), &chunk[pipe.written_bytes], chunk.size() - pipe.written_bytes);
    if (count >= 0) {
      pipe.written_bytes += static_cast<std::size_t>(count);
      continue;
    }
    if (errno != EAGAIN) return false;
    pipe.full = true;
    pipe.watch.when_writable([this, &pipe] {
      pipe.full = false;
      feed();
    });
  }
  return true;
}

}  // namespace mpid
