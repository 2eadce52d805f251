#include "mpid/supervisor/lead/hangs/deadlock_report.hpp"

#include <algorithm>
#include <map>

#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/supervisor/common/wording.hpp"
#include "mpid/supervisor/lead/hangs/rank_states.hpp"

namespace mpid {
namespace {

using wire::Transfer;

constexpr std::size_t max_ranks_in_headline = 6;
constexpr std::size_t max_calls_in_hint = 4;

struct Step {
  RankKey rank;
  const wire::Wait* wait = nullptr;
  const Transfer* need = nullptr;  // what it needs from the next rank of the chain
};

// Who waits for whom, as far as that is known: a whole cycle, or the way to a rank that waits for nobody in particular.
struct Chain {
  std::vector<Step> steps;
  bool is_cycle = false;
  std::optional<RankKey> finalizing;  // the rank that the last step waits for
};

const Transfer* find_next_need(const SurveyResult& survey, const wire::Wait& wait, std::size_t from) {
  for (const Transfer& need : std::span{wait.needs}.subspan(std::min(from, wait.needs.size()))) {
    const SurveyedRank* peer = survey.find(need.peer);
    if (need.kind != Transfer::Kind::lock && peer != nullptr && peer->snapshot) return &need;
  }
  return nullptr;
}

Chain follow(const SurveyResult& survey, Deadlock at) {
  Chain chain;
  std::map<RankKey, std::size_t> visited;
  while (visited.emplace(at.waiter, chain.steps.size()).second) {
    const wire::Wait& wait = survey.ranks.at(at.waiter).wait()[at.wait];
    const Transfer* need = find_next_need(survey, wait, at.need);
    if (need == nullptr) return {};
    chain.steps.push_back({at.waiter, &wait, need});
    at = {.waiter = survey.key_of(need->peer).value_or(RankKey{})};
    if (survey.ranks.at(at.waiter).status.finalizing()) return {{chain.steps.back()}, false, at.waiter};
  }
  chain.steps.erase(chain.steps.begin(), chain.steps.begin() + static_cast<std::ptrdiff_t>(visited.at(at.waiter)));
  chain.is_cycle = true;
  return chain;
}

std::string headline_of(const Chain& chain) {
  if (chain.steps.empty()) return "every rank waits in MPI, and no message is on its way";
  const Step& first = chain.steps.front();
  std::string text = fmt::format("{} waits in {} for ", describe_key(first.rank), printable(first.wait->call));
  if (chain.finalizing) return text + describe_key(*chain.finalizing) + ", which is already in MPI_Finalize";
  if (chain.steps.size() == 1) return text + "itself";
  for (std::size_t index = 1; index < chain.steps.size(); ++index) {
    text += describe_key(chain.steps[index].rank);
    if (index + 1 == max_ranks_in_headline && chain.steps.size() > max_ranks_in_headline) {
      return fmt::format("{}, and so on in a cycle of {} ranks", text, chain.steps.size());
    }
    text += ", which waits for ";
  }
  return text + describe_key(first.rank);
}

bool is_message(const Transfer& transfer, Transfer::Kind kind) {
  return transfer.purpose == Transfer::Purpose::point_to_point && transfer.kind == kind;
}

std::string hint_unlike_collectives(const Transfer& example, const std::string& facts) {
  return fmt::format(
      "the collectives on {} do not match ({}): all its ranks must make the same calls in the same order",
      describe_communicator(example), facts);
}

std::string collective_of(const wire::Wait& wait, const Transfer& need) {
  return printable(need.collective.empty() ? wait.call : need.collective);
}

bool is_same_collective(const Transfer& one, const Transfer& other) {
  return one.purpose == Transfer::Purpose::collective && other.purpose == one.purpose &&
         one.communicator == other.communicator && one.tag == other.tag;
}

// For a sender that has already left the collective, so that only its message shows which one it called.
std::string hint_passed_collective(const SurveyResult& survey, RankKey receiver, const Transfer& need,
                                   const Transfer& message) {
  const std::optional<RankKey> sender = survey.key_of(message.peer);
  if (!sender || !is_same_collective(need, message) || need.collective == message.collective) return {};
  const SurveyedRank* surveyed = survey.find(message.peer);
  const wire::Wait* its_wait = surveyed != nullptr ? surveyed->wait() : nullptr;
  if (its_wait != nullptr && !its_wait->needs.empty() && is_same_collective(its_wait->needs[0], message)) return {};
  return hint_unlike_collectives(
      need,
      fmt::format("{} at {}, {} at {}", collective_of(*survey.ranks.at(receiver).wait(), need), describe_key(receiver),
                  message.collective.empty() ? "another" : printable(message.collective), describe_key(*sender)));
}

std::string hint_near_miss(const SurveyResult& survey, RankKey receiver, const Transfer& need,
                           const Transfer& message) {
  if (need.purpose == Transfer::Purpose::collective) return hint_passed_collective(survey, receiver, need, message);
  const std::optional<RankKey> sender = survey.key_of(message.peer);
  if (!is_message(need, Transfer::Kind::receive) || !is_message(message, Transfer::Kind::receive) || !sender) return {};
  const bool same_source = need.peer == message.peer || need.peer.rank == wire::Process::any;
  const bool same_tag = need.tag == message.tag || need.tag == Transfer::any_tag;
  const bool same_communicator = need.communicator == message.communicator;
  const std::string start = fmt::format("{} has a message from {} ", describe_key(receiver), describe_key(*sender));
  if (same_source && same_communicator && !same_tag) {
    return fmt::format("{}with tag {}, but asks for tag {}: make the tags agree", start, message.tag, need.tag);
  }
  if (same_source && same_tag && !same_communicator) {
    return fmt::format("{}on {}, but asks for one on {}: use the same communicator", start,
                       describe_communicator(message), describe_communicator(need));
  }
  if (!same_source && same_tag && same_communicator) return start + "that fits, but asks for one from another rank";
  return {};
}

std::string hint_near_misses(const SurveyResult& survey) {
  for (const auto& [key, surveyed] : survey.ranks) {
    if (!surveyed.snapshot) continue;
    for (const Transfer& message : surveyed.snapshot->unreceived) {
      for (const Transfer& need : surveyed.wait()->needs) {
        if (std::string hint = hint_near_miss(survey, key, need, message); !hint.empty()) return hint;
      }
    }
  }
  return {};
}

std::string hint_collectives(const SurveyResult& survey, const Transfer& example) {
  std::map<std::pair<std::uint32_t, std::string>, std::vector<RankKey>> callers;  // by world and call
  std::size_t count = 0;
  for (const auto& [key, surveyed] : survey.ranks) {
    const wire::Wait* wait = surveyed.wait();
    if (wait == nullptr || wait->needs.empty() || wait->needs[0].purpose != Transfer::Purpose::collective) continue;
    if (wait->needs[0].communicator != example.communicator) continue;
    callers[{key.world, collective_of(*wait, wait->needs[0])}].push_back(key);
    ++count;
  }
  if (callers.empty()) return {};
  std::string facts;
  const std::string& call = callers.begin()->first.second;
  if (std::any_of(callers.begin(), callers.end(), [&](const auto& each) { return each.first.second != call; })) {
    std::vector<std::string> parts;
    for (const auto& [kind, keys] : callers) {
      if (parts.size() < max_calls_in_hint) parts.push_back(fmt::format("{} at {}", kind.second, describe_keys(keys)));
    }
    facts = join(parts, ", ");
  } else if (count < example.communicator_size) {
    facts = fmt::format("{} at only {} of its {} ranks", call, count, example.communicator_size);
  } else {
    facts = fmt::format("{} at all ranks, but with different roots or sizes, or after different calls", call);
  }
  return hint_unlike_collectives(example, facts);
}

std::string hint_buffering(const Step& step, const Buffering& buffering) {
  const std::uint64_t limit = buffering.eager_limit_bytes;
  std::string why = "its earlier messages, each below eager_limit, have used up the room at the receiver";
  if (step.need->bytes > limit || limit == 0)
    why = fmt::format("{} is more than eager_limit ({})", format_size(step.need->bytes), format_size(limit));
  if (buffering.is_off) why = "--check buffers nothing";
  return fmt::format(
      "the send of {} relies on buffering, which MPI does not promise, and {}: post the receive first with MPI_Irecv, "
      "or use MPI_Sendrecv",
      describe_key(step.rank), why);
}

std::string hint_for(const SurveyResult& survey, const Chain& chain, const Buffering& buffering) {
  const auto first_step = [&](const auto& fits) {
    const auto found =
        std::find_if(chain.steps.begin(), chain.steps.end(), [&](const Step& step) { return fits(*step.need); });
    return found == chain.steps.end() ? nullptr : &*found;
  };
  const Step* sender = first_step([](const Transfer& need) { return is_message(need, Transfer::Kind::send); });
  if (std::string hint = hint_near_misses(survey); !hint.empty()) {
    const bool is_unsure = buffering.is_off && sender != nullptr;
    return is_unsure ? fmt::format("{}. If that is meant, {}", hint, hint_buffering(*sender, buffering)) : hint;
  }
  if (chain.finalizing) {
    return fmt::format("{}{} has left out its side of that call, or has met an error: look for an early way to its end",
                       sender != nullptr ? "the message is never received: " : "", describe_key(*chain.finalizing));
  }
  // Sends are checked first: a rank that is blocked in one has not reached its collectives, which may be correct.
  if (sender != nullptr) return hint_buffering(*sender, buffering);
  if (const Step* step =
          first_step([](const Transfer& need) { return need.purpose == Transfer::Purpose::collective; })) {
    return hint_collectives(survey, *step->need);
  }
  const auto is_no_message = [](const Transfer& need) { return need.purpose != Transfer::Purpose::point_to_point; };
  if (!chain.is_cycle || first_step(is_no_message) != nullptr) return {};
  return "each waits for the next before it does its own part: change the order in one, or use MPI_Sendrecv";
}

}  // namespace

DeadlockReport explain_deadlock(const SurveyResult& survey, const Deadlock& deadlock, const Buffering& buffering) {
  const Chain chain = follow(survey, deadlock);
  DeadlockReport report{.headline = "deadlock: " + headline_of(chain), .hint = hint_for(survey, chain, buffering)};
  for (const Step& step : chain.steps) {
    if (report.named.size() < max_ranks_in_headline) report.named.push_back(step.rank);
  }
  if (chain.finalizing) report.named.push_back(*chain.finalizing);
  return report;
}

}  // namespace mpid
