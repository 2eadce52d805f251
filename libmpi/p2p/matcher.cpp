#include "libmpi/p2p/matcher.hpp"

#include <utility>

namespace mpid::p2p {

void Matcher::for_each_message(FunctionRef<void(Message&)> visit) const {
  for (const auto& list : by_context_.lists) {
    for (Message* each = list.first(); each != nullptr; each = list.after(*each)) visit(*each);
  }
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
    if (!std::exchange(is_built, true)) for_each_message([&](Message& message) { index.add(message); });
    return index.find(wanted);
  };
  const Wildcards wildcards = wildcards_of(wanted);
  if (wildcards == both) return by_context_.find(wanted);
  return wildcards == source ? find_in(by_tag_, indexes_tags_) : find_in(by_source_, indexes_sources_);
}

}  // namespace mpid::p2p
