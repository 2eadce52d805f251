#include "libmpi/io/hints.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <optional>
#include <string>
#include <unordered_map>

#include "libmpi/coll/collectives.hpp"
#include "libmpi/p2p/processes.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::io {
namespace {

constexpr Count largest_buffer_bytes = 1 << 30;
constexpr Count page_bytes = 4096;

std::optional<Count> number_hint(const attached::Info& hints, const char* key, Count least, Count most, int base = 10) {
  const std::string* text = hints.find(key);
  if (text == nullptr) return std::nullopt;
  Count value = 0;
  const char* end = text->data() + text->size();
  const std::from_chars_result result = std::from_chars(text->data(), end, value, base);
  if (result.ec != std::errc{} || result.ptr != end || value < least || value > most) return std::nullopt;
  return value;
}

}  // namespace

CollectiveBuffering::CollectiveBuffering(comm::Communicator& communicator, bool remote, Count stripe_bytes)
    : candidates_(communicator.size()) {
  std::unordered_map<std::uint32_t, int> ranks_on_node;
  std::vector<int> local_rank(communicator.size());
  for (int rank = 0; rank < communicator.size(); ++rank) {
    local_rank[rank] = communicator.spans_worlds() ? 0 : ranks_on_node[p2p::node_of(communicator.peer(rank))]++;
    if (local_rank[rank] < tuning.io.aggregators_per_node) ++choice_.aggregators;
  }
  std::iota(candidates_.begin(), candidates_.end(), 0);
  std::stable_sort(candidates_.begin(), candidates_.end(),
                   [&](int first, int second) { return local_rank[first] < local_rank[second]; });

  remote_ = remote || ranks_on_node.size() != 1;
  choice_.buffer_bytes = remote_ ? tuning.io.remote_buffer_bytes : tuning.io.local_buffer_bytes;
  choice_.stripe_bytes = std::clamp(stripe_bytes, page_bytes, largest_buffer_bytes);
}

Count CollectiveBuffering::long_run_bytes() const {
  return remote_ ? tuning.io.remote_long_run_bytes : tuning.io.local_long_run_bytes;
}

Count CollectiveBuffering::alignment_bytes() const { return std::min(choice_.stripe_bytes, choice_.buffer_bytes); }

Count CollectiveBuffering::chunk_bytes_for(Count range_bytes) const {
  const Count unit = alignment_bytes();
  return unit * std::min((range_bytes / choice_.aggregators / unit) + 1, choice_.buffer_bytes / unit);
}

void CollectiveBuffering::apply(comm::Communicator& communicator, const attached::Info& hints) {
  if (const std::string* enabled = hints.find("collective_buffering")) {
    if (*enabled == "true" || *enabled == "false") choice_.enabled = *enabled == "true" ? 1 : 0;
  }
  choice_.buffer_bytes = number_hint(hints, "cb_buffer_size", 1, largest_buffer_bytes).value_or(choice_.buffer_bytes);
  choice_.stripe_bytes = number_hint(hints, "striping_unit", 1, largest_buffer_bytes).value_or(choice_.stripe_bytes);
  choice_.aggregators = number_hint(hints, "cb_nodes", 1, INT32_MAX).value_or(choice_.aggregators);
  choice_.aggregators = std::min<Count>(choice_.aggregators, communicator.size());
  coll::broadcast(communicator, bytes_of(choice_), 0);
}

void CollectiveBuffering::describe(attached::Info& hints) const {
  hints.set("collective_buffering", enabled() ? "true" : "false");
  hints.set("cb_buffer_size", std::to_string(choice_.buffer_bytes));
  hints.set("striping_unit", std::to_string(choice_.stripe_bytes));
  hints.set("cb_nodes", std::to_string(choice_.aggregators));
}

unsigned permissions_for_new_file(const attached::Info& hints) {
  return static_cast<unsigned>(number_hint(hints, "file_perm", 0, 0777, 8).value_or(0666));
}

}  // namespace mpid::io
