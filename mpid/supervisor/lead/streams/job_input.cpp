#include "mpid/supervisor/lead/streams/job_input.hpp"

#include <algorithm>

#include "mpid/event/blocking_io.hpp"

namespace mpid {
namespace {

constexpr std::size_t chunk_bytes = 256 << 10;
constexpr std::size_t total_window_bytes = 4 << 20;

}  // namespace

JobInput::JobInput(Loop& loop, Fd source, std::span<const std::uint32_t> nodes, Handlers handlers)
    : loop_(loop), source_(std::make_shared<Fd>(std::move(source))), handlers_(std::move(handlers)) {
  for (const std::uint32_t node : nodes) untaken_bytes_[node] = 0;
  window_bytes_ = std::max<std::size_t>(total_window_bytes / untaken_bytes_.size(), 1);
  read_more();
}

void JobInput::taken(std::uint32_t node, std::size_t bytes) {
  const auto found = untaken_bytes_.find(node);
  if (found == untaken_bytes_.end()) return;
  const bool was_full = found->second >= window_bytes_;
  found->second -= std::min(bytes, found->second);
  if (was_full && found->second < window_bytes_) --full_nodes_;
  read_more();
}

void JobInput::closed(std::uint32_t node) {
  const auto entry = untaken_bytes_.extract(node);
  if (entry && entry.mapped() >= window_bytes_) --full_nodes_;
  read_more();
}

void JobInput::read_more() {
  if (reading_ || full_nodes_ > 0 || untaken_bytes_.empty()) return;
  reading_ = true;
  loop_.offload(
      lifetime_, [source = source_] { return read_blocking(source->get(), chunk_bytes); },
      std::bind_front(&JobInput::hand_out, this));
}

void JobInput::hand_out(const Result<std::string>& bytes) {
  // nohup leaves a descriptor that cannot be read; a rank that never reads it must not fail for that.
  if (!bytes && bytes.error().error_number() != EBADF) {
    handlers_.on_failed(bytes.error().context("standard input"));
    return;
  }
  const std::string none;
  const std::string& chunk = bytes ? *bytes : none;
  for (auto& [node, untaken] : untaken_bytes_) {
    handlers_.send(node, chunk);
    untaken += chunk.size();
    if (untaken >= window_bytes_) ++full_nodes_;
  }
  reading_ = chunk.empty();  // after the end of the file, no read is started
  read_more();
}

}  // namespace mpid
