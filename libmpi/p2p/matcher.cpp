#include "libmpi/p2p/matcher.hpp"

#include <span>
#include <utility>
#include <vector>

namespace mpid::p2p {

void Matcher::for_each_message(FunctionRef<void(Message&)> visit) const {
  for (const auto& list : std::span{by_context_.lists, bucket_count()}) {
    for (Message* each = list.first(); each != nullptr; each = list.after(*each)) visit(*each);
  }
}

void Matcher::screen_receives() {
  std::vector<Receive*> posted;
  for (const auto& lists : receives_) {
    for (const Receives& list : std::span{lists, bucket_count()}) {
      for (Receive* each = list.first(); each != nullptr; each = list.after(*each)) posted.push_back(each);
    }
  }
  for (Receive* receive : posted) {
    const ErrorCode verdict = screen(receive->wanted_, Direction::in);
    receive->set_stalled(verdict == ErrorCode::proc_failed_pending);
    if (verdict != ErrorCode::proc_failed_pending) receive->give_up(verdict);
  }
}

// One more bit splits bucket i into 2i and 2i + 1. So going down works in place, and items keep their order.
void Matcher::grow() {
  if (min_hash_bits + extra_hash_bits_ == max_hash_bits) return;
  const std::size_t old_count = bucket_count();
  ++extra_hash_bits_;
  const auto split = [&](auto& lists, const auto& key_of) {
    for (std::size_t bucket = old_count; bucket-- > 0;) {
      if (lists[bucket].empty()) continue;
      auto old = std::exchange(lists[bucket], {});
      while (auto* item = old.first()) {
        old.remove(*item);
        lists[hash(key_of(*item))].push_back(*item);
      }
    }
  };
  for (auto& lists : receives_) split(lists, [](const Receive& receive) { return receive.wanted_; });
  for_each_index([&](auto& index) { split(index.lists, index.key_of); });
}

Receive* Matcher::take_earliest_receive(Envelope envelope) {
  Receive* earliest = nullptr;
  Receives* its_list = nullptr;
#pragma GCC unroll 4
  for (const Wildcards wildcards : {none, source, tag, both}) {
    if (wildcards != none && (wildcards_posted_ & 1U << wildcards) == 0) continue;
    const Envelope wanted = with_wildcards(envelope, wildcards);
    Receives& list = receives_[wildcards][hash(wanted)];
    Receive* found = list.find([&](const Receive& each) { return each.wanted_ == wanted; });
    if (found == nullptr || (earliest != nullptr && earliest->order_ < found->order_)) continue;
    earliest = found;
    its_list = &list;
  }
  return earliest != nullptr ? withdraw(*earliest, *its_list) : nullptr;
}

Message* Matcher::find_with_wildcards(const Envelope& wanted) {
  const auto find_in = [&](auto& index, bool& is_built) {
    if (!std::exchange(is_built, true)) for_each_message([&](Message& message) { index.add(*this, message); });
    return index.find(*this, wanted);
  };
  const Wildcards wildcards = wildcards_of(wanted);
  if (wildcards == both) return by_context_.find(*this, wanted);
  return wildcards == source ? find_in(by_tag_, indexes_tags_) : find_in(by_source_, indexes_sources_);
}

}  // namespace mpid::p2p
