#include "mpid/supervisor/common/messages.hpp"

#include <sys/random.h>

#include <system_error>

#include "mpid/base/settings_table.hpp"

namespace mpid {
namespace {

// The longest block without repeats at the start of `nodes`.
protocol::RankBlock leading_block(std::span<const std::uint32_t> nodes) {
  const auto run_length = [&](std::size_t from, std::uint32_t node) {
    std::uint32_t length = 0;
    while (from + length < nodes.size() && nodes[from + length] == node) ++length;
    return length;
  };
  const std::uint32_t each = run_length(0, nodes[0]);
  std::uint32_t count = 1;
  while (run_length(std::size_t{count} * each, nodes[0] + count) == each) ++count;
  protocol::RankBlock block;
  block.set_first_node(nodes[0]);
  block.set_nodes(count);
  block.set_ranks_each(each);
  block.set_repeats(1);
  return block;
}

bool same_shape(const protocol::RankBlock& left, const protocol::RankBlock& right) {
  return left.first_node() == right.first_node() && left.nodes() == right.nodes() &&
         left.ranks_each() == right.ranks_each();
}

}  // namespace

Cause make_failure(int exit_status, std::string reason) {
  Cause cause;
  cause.set_exit_status(static_cast<std::uint32_t>(exit_status));
  cause.set_reason(std::move(reason));
  return cause;
}

Cause make_refusal(std::string reason) { return make_failure(protocol::exit_status::refused, std::move(reason)); }

Cause make_refusal(const Error& error) {
  if (error.error_number() == EMFILE)
    return make_refusal(error.message() + "; a rank takes up to 5, so raise `ulimit -Hn`");
  if (error.error_number() == EAGAIN)
    return make_refusal(error.message() + "; see `ulimit -u` and the setting max_tasks");
  return make_refusal(error.message());
}

Cause make_cancellation(int exit_status, std::string reason) {
  Cause cause = make_failure(exit_status, std::move(reason));
  cause.set_cancelled(true);
  return cause;
}

protocol::JobResult make_result(const Cause& cause) {
  protocol::JobResult result;
  result.set_exit_status(cause.exit_status());
  result.set_reason(cause.reason());
  result.set_cancelled(cause.cancelled());
  return result;
}

protocol::RankId make_rank_id(std::uint32_t world, std::uint32_t rank, std::uint32_t round) {
  protocol::RankId id;
  id.set_world(world);
  id.set_rank(rank);
  id.set_round(round);
  return id;
}

Repeated<protocol::RankBlock> fold_layout(std::span<const std::uint32_t> node_of_rank) {
  Repeated<protocol::RankBlock> blocks;
  while (!node_of_rank.empty()) {
    protocol::RankBlock block = leading_block(node_of_rank);
    node_of_rank = node_of_rank.subspan(std::size_t{block.nodes()} * block.ranks_each());
    if (!blocks.empty() && same_shape(*blocks.rbegin(), block)) {
      blocks.rbegin()->set_repeats(blocks.rbegin()->repeats() + 1);
    } else {
      blocks.Add(std::move(block));
    }
  }
  return blocks;
}

std::vector<std::uint32_t> unfold_layout(const Repeated<protocol::RankBlock>& blocks) {
  std::vector<std::uint32_t> node_of_rank;
  for (const protocol::RankBlock& block : blocks) {
    for (std::uint32_t step = 0; step < block.repeats() * block.nodes(); ++step) {
      node_of_rank.insert(node_of_rank.end(), block.ranks_each(), block.first_node() + (step % block.nodes()));
    }
  }
  return node_of_rank;
}

JobSettings within_ceilings(JobSettings settings, const protocol::Assignment& assignment) {
  if (assignment.has_max_grace_ms())
    settings.grace = std::min(settings.grace, std::chrono::milliseconds{assignment.max_grace_ms()});
  return settings;
}

PortRange ports_of(const protocol::Assignment& assignment) {
  return {static_cast<std::uint16_t>(assignment.first_port()), static_cast<std::uint16_t>(assignment.last_port())};
}

std::int64_t monotonic_clock_ns() {
  return std::chrono::nanoseconds{std::chrono::steady_clock::now().time_since_epoch()}.count();
}

std::uint64_t random_number() {
  std::uint64_t number = 0;
  if (::getrandom(&number, sizeof number, 0) < 0) throw std::system_error{errno, std::generic_category(), "getrandom"};
  return number;
}

}  // namespace mpid
