// Pairs messages with receives, in the order that MPI demands.
//
// Both are hashed by their envelope, so a match takes the same time however many others wait. A wildcard searches only
// the lists of its context.
#pragma once

#include <cstddef>
#include <cstdint>

#include "libmpi/p2p/counters.hpp"
#include "libmpi/p2p/message.hpp"
#include "libmpi/p2p/transfer.hpp"

namespace mpid {

class Matcher {
 public:
  void post(Receive& receive) {
    receive.order_ = ++last_order_;
    receive.posted_ = true;
    ++counters.posted_receives;
    receives_for(receive.wanted_).push_back(receive);
  }

  void withdraw(Receive& receive) { withdraw(receive, receives_for(receive.wanted_)); }

  // The earliest receive that wants such a message, which is then no longer posted; or null.
  [[gnu::always_inline]] Receive* take_receive(Envelope envelope) {
    const auto wants = [&](const Receive& each) { return matches(each.wanted_, envelope); };
    Receives& exact = exact_receives_[by_envelope(envelope)];
    Receives& wildcards = wildcard_receives_[by_context(envelope)];
    Receive* found = exact.find(wants);
    Receive* wild = wildcards.find(wants);
    if (wild != nullptr && (found == nullptr || wild->order_ < found->order_)) return withdraw(*wild, wildcards);
    return found != nullptr ? withdraw(*found, exact) : nullptr;
  }

  void keep(Ref<Message> message) {
    ++counters.unexpected_messages;
    messages_[by_envelope(message->envelope)].push_back(*message);
    messages_in_order_[by_context(message->envelope)].push_back(*message.leak());
  }

  Message* find_message(const Envelope& wanted) const {
    if (counters.unexpected_messages == 0) return nullptr;
    const auto is_wanted = [&](const Message& each) { return matches(wanted, each.envelope); };
    return is_wildcard(wanted) ? messages_in_order_[by_context(wanted)].find(is_wanted)
                               : messages_[by_envelope(wanted)].find(is_wanted);
  }

  Message* find_serial(const Envelope& envelope, const Peer& sender, std::uint64_t serial) const {
    return messages_[by_envelope(envelope)].find(
        [&](const Message& each) { return each.sender_ == &sender && each.serial_ == serial; });
  }

  void for_each_message(FunctionRef<void(const Message&)> visit) const {
    for (const auto& list : messages_in_order_) {
      for (const Message* each = list.first(); each != nullptr; each = list.after(*each)) visit(*each);
    }
  }

  Ref<Message> take(Message& message) {
    --counters.unexpected_messages;
    messages_[by_envelope(message.envelope)].remove(message);
    messages_in_order_[by_context(message.envelope)].remove(message);
    return Ref<Message>::adopt(&message);
  }

 private:
  using Receives = List<Receive, &Receive::link_>;
  static constexpr int envelope_bits = 11;
  static constexpr int context_bits = 7;
  static constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;

  static bool is_wildcard(const Envelope& wanted) { return (wanted.source | wanted.tag) < 0; }
  static bool matches(const Envelope& wanted, const Envelope& actual) {
    return wanted.context == actual.context && (wanted.source == actual.source || wanted.source == any_source) &&
           (wanted.tag == actual.tag || wanted.tag == any_tag);
  }

  static std::size_t by_context(const Envelope& envelope) {
    return envelope.context * golden_ratio >> (64 - context_bits);
  }
  static std::size_t by_envelope(const Envelope& envelope) {
    const std::uint64_t pair =
        static_cast<std::uint64_t>(envelope.source) << 32 | static_cast<std::uint32_t>(envelope.tag);
    return (envelope.context + pair) * golden_ratio >> (64 - envelope_bits);
  }

  static Receive* withdraw(Receive& receive, Receives& list) {
    receive.posted_ = false;
    --counters.posted_receives;
    list.remove(receive);
    return &receive;
  }

  Receives& receives_for(const Envelope& wanted) {
    return is_wildcard(wanted) ? wildcard_receives_[by_context(wanted)] : exact_receives_[by_envelope(wanted)];
  }

  std::uint64_t last_order_ = 0;
  Receives wildcard_receives_[1 << context_bits];
  List<Message, &Message::by_context_> messages_in_order_[1 << context_bits];
  Receives exact_receives_[1 << envelope_bits];
  List<Message, &Message::by_envelope_> messages_[1 << envelope_bits];
};

inline constinit Matcher matcher;

}  // namespace mpid
