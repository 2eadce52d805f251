#include "mpid/supervisor/node/pmi/pmi_text.hpp"

#include <algorithm>

#include "mpid/base/text.hpp"
#include "mpid/supervisor/common/messages.hpp"

namespace mpid {

std::optional<std::string_view> pmi_field(std::string_view line, std::string_view key) {
  for (const std::string_view word : split(line, " \t")) {
    const bool is_last = word.starts_with("value=");
    if (word.starts_with(key) && word.substr(key.size()).starts_with('='))
      return (is_last ? line.substr(word.data() - line.data()) : word).substr(key.size() + 1);
    if (is_last) break;
  }
  return std::nullopt;
}

std::optional<std::string> pmi_process_mapping(std::span<const std::uint32_t> node_of_rank) {
  Repeated<protocol::RankBlock> blocks = fold_layout(node_of_rank);
  if (blocks.empty()) return std::nullopt;
  const std::size_t period = std::size_t{blocks[0].nodes()} * blocks[0].ranks_each();
  const std::span<const std::uint32_t> rest = node_of_rank.subspan(period);
  if (std::equal(rest.begin(), rest.end(), node_of_rank.begin())) blocks = fold_layout(node_of_rank.first(period));
  std::string mapping = "(vector";
  for (const protocol::RankBlock& block : blocks) {
    for (std::uint32_t turn = 0; turn < block.repeats(); ++turn) {
      mapping += fmt::format(",({},{},{})", block.first_node(), block.nodes(), block.ranks_each());
      if (mapping.size() + 2 > max_pmi_value_bytes) return std::nullopt;
    }
  }
  return mapping + ')';
}

}  // namespace mpid
