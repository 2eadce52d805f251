// Pairs messages with receives, in the order that MPI demands.
//
// A receive is hashed by the envelope that it wants, wildcards and all. A message is hashed by each envelope that
// would fit it. So a match takes the same time however many others wait.
//
// The tables use only their first buckets, and more as the queues grow. Buckets that are never touched cost no memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "libmpi/p2p/message.hpp"
#include "libmpi/p2p/transfer.hpp"

namespace mpid::p2p {

class Matcher {
 public:
  // How many wait now. Only the matcher changes them.
  std::uint64_t posted_receives = 0;
  std::uint64_t unexpected_messages = 0;
  // Set by a higher layer at the first loss or revocation. It says why a transfer cannot go on, if it cannot.
  ErrorCode (*screen)(const Envelope& envelope, Direction direction) = nullptr;

  void post(Receive& receive) {
    receive.order_ = ++last_order_;
    receive.posted_in_ = this;
    if (++posted_receives > bucket_count()) [[unlikely]]
      grow();
    const Wildcards wildcards = wildcards_of(receive.wanted_);
    if (wildcards != none) wildcards_posted_ |= 1U << wildcards;
    receives_[wildcards][hash(receive.wanted_)].push_back(receive);
  }

  void withdraw(Receive& receive) { withdraw(receive, receives_for(receive.wanted_)); }

  // The earliest receive that wants such a message, which is then no longer posted; or null.
  [[gnu::always_inline]] Receive* take_receive(Envelope envelope) {
    if (wildcards_posted_ != 0) return take_earliest_receive(envelope);
    Receives& exact = receives_[none][hash(envelope)];
    Receive* found = exact.find([&](const Receive& each) { return each.wanted_ == envelope; });
    return found != nullptr ? withdraw(*found, exact) : nullptr;
  }

  void keep(Ref<Message> kept) {
    if (++unexpected_messages > bucket_count()) [[unlikely]]
      grow();
    Message& message = *kept.leak();
    for_each_index([&](auto& index) { index.add(*this, message); });
  }

  Message* find_message(const Envelope& wanted) {
    if (unexpected_messages == 0) return nullptr;
    return wildcards_of(wanted) == none ? by_envelope_.find(*this, wanted) : find_with_wildcards(wanted);
  }

  Message* find_serial(const Envelope& envelope, const Peer& sender, std::uint64_t serial) const {
    return by_envelope_.lists[hash(envelope)].find(
        [&](const Message& each) { return each.sender == &sender && each.serial == serial; });
  }

  // Those of one context come in the order of their arrival.
  void for_each_message(FunctionRef<void(Message&)> visit) const;
  void screen_receives();

  Ref<Message> take(Message& message) {
    --unexpected_messages;
    for_each_index([&](auto& index) { index.remove(*this, message); });
    return Ref<Message>::adopt(&message);
  }

 private:
  enum Wildcards : std::uint8_t { none, source, tag, both };
  using Receives = List<Receive, &Receive::link_>;
  static constexpr int min_hash_bits = 6;
  static constexpr int max_hash_bits = 13;

  static Wildcards wildcards_of(const Envelope& wanted) {
    return static_cast<Wildcards>((wanted.source < 0 ? source : none) | (wanted.tag < 0 ? tag : none));
  }
  static Envelope with_wildcards(const Envelope& envelope, Wildcards wildcards) {
    return {envelope.context, (wildcards & source) != 0 ? any_source : envelope.source,
            (wildcards & tag) != 0 ? any_tag : envelope.tag};
  }
  std::size_t bucket_count() const { return std::size_t{1} << (min_hash_bits + extra_hash_bits_); }
  std::size_t hash(const Envelope& envelope) const {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    const std::uint64_t pair =
        static_cast<std::uint64_t>(envelope.source) << 32 | static_cast<std::uint32_t>(envelope.tag);
    return (envelope.context + pair) * golden_ratio >> (64 - min_hash_bits - extra_hash_bits_);
  }

  // The messages, as receives with these wildcards look for them.
  template <Wildcards wildcards, Link<Message> Message::* link>
  struct Index {
    static Envelope key_of(const Message& message) { return with_wildcards(message.envelope, wildcards); }
    void add(const Matcher& owner, Message& message) { lists[owner.hash(key_of(message))].push_back(message); }
    void remove(const Matcher& owner, Message& message) { lists[owner.hash(key_of(message))].remove(message); }
    Message* find(const Matcher& owner, const Envelope& wanted) const {
      return lists[owner.hash(wanted)].find([&](const Message& each) { return key_of(each) == wanted; });
    }

    List<Message, link> lists[1 << max_hash_bits];
  };

  [[gnu::always_inline]] void for_each_index(const auto& visit) {
    visit(by_envelope_);
    visit(by_context_);
    if (indexes_tags_) visit(by_tag_);
    if (indexes_sources_) visit(by_source_);
  }

  Receive* withdraw(Receive& receive, Receives& list) {
    receive.posted_in_ = nullptr;
    --posted_receives;
    list.remove(receive);
    return &receive;
  }
  Receives& receives_for(const Envelope& wanted) { return receives_[wildcards_of(wanted)][hash(wanted)]; }

  void grow();
  Receive* take_earliest_receive(Envelope envelope);
  Message* find_with_wildcards(const Envelope& wanted);

  std::uint64_t last_order_ = 0;
  // A program pays for a kind of wildcard only once it has used it.
  std::uint8_t wildcards_posted_ = 0;  // a bit for each
  bool indexes_tags_ = false;
  bool indexes_sources_ = false;
  std::uint8_t extra_hash_bits_ = 0;

  Receives receives_[both + 1][1 << max_hash_bits];
  Index<none, &Message::by_envelope> by_envelope_;
  Index<both, &Message::by_context> by_context_;
  Index<source, &Message::by_tag> by_tag_;
  Index<tag, &Message::by_source> by_source_;
};

inline void Receive::start_in(Matcher& matcher, const Buffer& into, Envelope wanted) {
  into_ = into;
  wanted_ = wanted;
  if (matcher.screen != nullptr) [[unlikely]]
    return start_screened(matcher);
  Message* message = matcher.find_message(wanted);
  message != nullptr ? take(matcher, *message) : matcher.post(*this);
}

}  // namespace mpid::p2p
