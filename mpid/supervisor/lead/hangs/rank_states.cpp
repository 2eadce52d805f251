#include "mpid/supervisor/lead/hangs/rank_states.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/supervisor/common/limits.hpp"
#include "mpid/supervisor/common/wording.hpp"

namespace mpid {
namespace {

using Group = protocol::Inspection::Group;
using wire::Transfer;

constexpr std::size_t max_needs_shown = 3;
constexpr std::size_t max_nodes_shown = 3;
constexpr std::size_t least_ranks_folded_by_distance = 5;

// Describes one rank. With `by_distance`, peers are named by their offset, so all ranks of a ring or grid read the
// same.
class State {
 public:
  State(const SurveyResult& survey, RankKey key, bool by_distance)
      : survey_(survey), key_(key), surveyed_(survey.ranks.at(key)), by_distance_(by_distance) {}

  std::string text() const {
    if (!surveyed_.snapshot) {
      return (surveyed_.status.stopped() ? "stopped" : "running") +
             describe_last_call(surveyed_.status.last_call(), surveyed_.status.in_call());
    }
    std::string text = "waiting " + describe(surveyed_.snapshot->waits.front());
    if (!surveyed_.status.call_site().empty()) text += ", called from " + printable(surveyed_.status.call_site());
    for (const wire::Wait& wait : std::span{surveyed_.snapshot->waits}.subspan(1))
      text += "; another thread " + describe(wait);
    return text;
  }

 private:
  // The peers within a collective are left out: they depend on the algorithm, and would give each rank its own line.
  std::string describe(const wire::Wait& wait) const {
    std::vector<std::string> parts;
    for (const Transfer& need : wait.needs) {
      const bool is_collective = need.purpose == Transfer::Purpose::collective;
      if (is_collective && !need.communicator_is_users) continue;
      std::string part = is_collective ? "on " + describe_communicator(need) : describe(need);
      if (!part.empty() && std::find(parts.begin(), parts.end(), part) == parts.end()) parts.push_back(std::move(part));
    }
    const std::size_t left_out =
        parts.size() > max_needs_shown ? parts.size() - max_needs_shown + wait.needs_left_out : 0;
    if (left_out > 0) {
      parts.resize(max_needs_shown);
      parts.push_back(fmt::format("{} more", left_out));
    }
    return fmt::format("in {}{}{}", printable(wait.call), parts.empty() ? "" : " ",
                       join(parts, wait.needs_only_one ? " or " : " and "));
  }

  std::string describe(const Transfer& need) const {
    if (need.peer.rank == wire::Process::unknown) return "";
    const std::string peer = describe(need.peer);
    if (need.kind == Transfer::Kind::lock) return "for the window of " + peer;
    if (need.purpose != Transfer::Purpose::point_to_point || !need.communicator_is_users) return "for " + peer;
    const std::string tag = need.tag == Transfer::any_tag ? "any tag" : fmt::format("tag {}", need.tag);
    if (need.kind != Transfer::Kind::receive) {
      return fmt::format("for {} to receive {} ({}, {})", peer, format_size(need.bytes), tag,
                         describe_communicator(need));
    }
    const std::string room = need.bytes == 0 ? "" : ", up to " + format_size(need.bytes);
    return fmt::format("for a message from {} ({}{}, {})", peer, tag, room, describe_communicator(need));
  }

  std::string describe(const wire::Process& peer) const {
    if (peer.rank == wire::Process::any) return "any rank";
    const std::optional<RankKey> key = survey_.key_of(peer);
    if (!key) return fmt::format("rank {} of a connected world", peer.rank);
    if (key->world != key_.world && key->world == 0) return describe_key(*key) + " of the first world";
    const std::int64_t size = surveyed_.snapshot ? surveyed_.snapshot->world_size : 0;
    if (!by_distance_ || key->world != key_.world || size == 0) return describe_key(*key);
    const std::int64_t above = (std::int64_t{key->rank} - key_.rank + size) % size;
    if (above == 0) return "itself";
    return above <= size / 2 ? fmt::format("the rank {} above", above) : fmt::format("the rank {} below", size - above);
  }

  const SurveyResult& survey_;
  RankKey key_;
  const SurveyedRank& surveyed_;
  bool by_distance_;
};

std::map<RankKey, std::string> describe_states(const SurveyResult& survey) {
  std::map<RankKey, std::string> texts;
  std::map<std::string, std::size_t> uses;
  for (const auto& [key, surveyed] : survey.ranks) ++uses[texts[key] = State{survey, key, false}.text()];
  std::map<std::string, std::vector<RankKey>> unique_ranks;  // keyed by their description with offsets
  for (const auto& [key, text] : texts) {
    if (uses[text] == 1) unique_ranks[State{survey, key, true}.text()].push_back(key);
  }
  for (const auto& [text, keys] : unique_ranks) {
    if (keys.size() < least_ranks_folded_by_distance) continue;
    for (const RankKey key : keys) texts[key] = text;
  }
  return texts;
}

std::string describe_nodes(const Repeated<std::string>& nodes) {
  const auto count = static_cast<std::size_t>(nodes.size());
  const std::vector<std::string> shown{nodes.begin(),
                                       nodes.begin() + static_cast<int>(std::min(count, max_nodes_shown))};
  const std::string more = count > shown.size() ? fmt::format(" and {} more", count - shown.size()) : "";
  return fmt::format("{} {}{}", count == 1 ? "node" : "nodes", join(shown, ","), more);
}

Group make_group(const SurveyResult& survey, const std::vector<RankKey>& keys, const std::string& text) {
  const SurveyedRank& first = survey.ranks.at(keys.front());
  Group group;
  group.set_world(keys.front().world);
  std::set<std::string> nodes;
  for (const RankKey key : keys) {
    group.add_ranks(key.rank);
    if (const std::string& node = survey.ranks.at(key).node; nodes.insert(node).second) group.add_nodes(node);
  }
  group.set_state(text.substr(0, text.find(' ')));
  group.set_call(printable(first.wait() != nullptr ? first.wait()->call : first.status.last_call()));
  group.set_call_site(printable(first.status.call_site()));
  group.set_line(fmt::format("{} on {}: {}", describe_keys(keys), describe_nodes(group.nodes()), text));
  return group;
}

template <class Key>
std::vector<std::pair<Key, std::vector<RankKey>>> by_first_rank(const std::map<Key, std::vector<RankKey>>& folded) {
  std::vector<std::pair<Key, std::vector<RankKey>>> entries{folded.begin(), folded.end()};
  std::stable_sort(entries.begin(), entries.end(),
                   [](const auto& a, const auto& b) { return a.second[0] < b.second[0]; });
  return entries;
}

}  // namespace

std::string describe_communicator(const Transfer& transfer) {
  const std::string& name = transfer.communicator_name;
  if (name.starts_with("MPI_COMM_")) return printable(name);
  if (!name.empty()) return "communicator " + in_quotes(name);
  if (transfer.communicator_size == 0) return "a communicator that it does not have";
  return fmt::format("{} of {} ranks", transfer.communicator_is_users ? "an unnamed communicator" : "a window or file",
                     transfer.communicator_size);
}

Repeated<Group> group_ranks(const SurveyResult& survey) {
  std::map<std::pair<std::uint32_t, std::string>, std::vector<RankKey>> folded;
  for (const auto& [key, text] : describe_states(survey)) folded[{key.world, text}].push_back(key);
  Repeated<Group> groups;
  for (const auto& [state, keys] : by_first_rank(folded)) *groups.Add() = make_group(survey, keys, state.second);
  return groups;
}

Repeated<protocol::Inspection::Process> list_processes(const SurveyResult& survey) {
  Repeated<protocol::Inspection::Process> processes;
  for (const auto& [key, surveyed] : survey.ranks) {
    protocol::Inspection::Process& process = *processes.Add();
    process.set_world(key.world);
    process.set_rank(key.rank);
    process.set_node(surveyed.node);
    process.set_pid(surveyed.status.pid());
  }
  return processes;
}

Repeated<protocol::Inspection::Stack> merge_stacks(const SurveyResult& survey) {
  struct StackKey {
    bool is_other_thread = false;
    std::uint32_t world = 0;
    std::vector<std::string> frames;
    bool operator<(const StackKey& other) const {
      return std::tie(is_other_thread, world, frames) < std::tie(other.is_other_thread, other.world, other.frames);
    }
  };
  std::map<StackKey, std::vector<RankKey>> folded;
  for (const auto& [key, surveyed] : survey.ranks) {
    bool is_other_thread = false;
    for (const protocol::ThreadStack& thread : surveyed.status.threads()) {
      StackKey stack_key{
          std::exchange(is_other_thread, true), key.world, {thread.frames().begin(), thread.frames().end()}};
      if (!thread.failure().empty()) stack_key.frames = {"no stack: " + thread.failure()};
      std::vector<RankKey>& keys = folded[stack_key];
      if (keys.empty() || keys.back() != key) keys.push_back(key);
    }
  }
  Repeated<protocol::Inspection::Stack> stacks;
  for (const auto& [stack_key, keys] : by_first_rank(folded)) {
    protocol::Inspection::Stack& stack = *stacks.Add();
    stack.set_world(stack_key.world);
    for (const RankKey key : keys) stack.add_ranks(key.rank);
    stack.set_title(describe_keys(keys) + (stack_key.is_other_thread ? ", another thread" : ""));
    for (const std::string& frame : stack_key.frames) stack.add_frames(printable(frame));
  }
  return stacks;
}

std::string list_groups(const Repeated<Group>& groups, std::span<const RankKey> first) {
  std::vector<const Group*> order;
  for (const Group& group : groups) order.push_back(&group);
  if (order.size() > max_lines_in_message) {
    std::stable_partition(order.begin(), order.end(), [&](const Group* group) {
      return std::any_of(first.begin(), first.end(), [&](RankKey key) {
        return key.world == group->world() &&
               std::binary_search(group->ranks().begin(), group->ranks().end(), key.rank);
      });
    });
  }
  std::string text;
  int ranks_left_out = 0;
  for (std::size_t index = 0; index < order.size(); ++index) {
    if (index < max_lines_in_message) {
      text += "\n  " + order[index]->line();
    } else {
      ranks_left_out += order[index]->ranks_size();
    }
  }
  return ranks_left_out == 0 ? text : fmt::format("{}\n  and {} more ranks", text, ranks_left_out);
}

}  // namespace mpid
