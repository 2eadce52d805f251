// Messages between two processes, as all layers above send and receive them. Arguments are not checked here.
//
// Messages from one process with one context match in the order of their starts. The buffer, and its layout, must stay
// valid until the transfer is done. A finished transfer may be started again.
#pragma once

#include <cstdint>

#include "libmpi/p2p/envelope.hpp"
#include "libmpi/p2p/request.hpp"
#include "libmpi/support/buffer.hpp"
#include "libmpi/support/list.hpp"
#include "libmpi/transport/process_id.hpp"

namespace mpid::p2p {

// An unbuffered send is a standard one that waits for its receive, whatever its size.
enum class SendMode : std::uint8_t { standard, synchronous, unbuffered };

class Matcher;
class Message;
class Peer;

class Send : public Request {
 public:
  void send(const Buffer& data, transport::ProcessIndex to, Envelope envelope, SendMode mode = SendMode::standard);
  void cancel() override;
  void explain(Needs& needs) const override;

 protected:
  // The same for a request that has not been used before. It is defined in first_start.hpp.
  inline void send_first(const Buffer& data, transport::ProcessIndex to, Envelope envelope, SendMode mode);

 private:
  friend class Peer;
  enum class Step : std::uint8_t { past_cancelling, waiting, eager, offered };

  void start_slowly(Peer& peer, const Buffer& data, Envelope envelope, SendMode mode);

  // The time of a short message goes by its number of stores, so most of these get a value only when it is needed.
  Step step_{};
  SendMode mode_{};
  std::uint32_t offer_;
  std::uint64_t serial_;
  Link<Send> link_;
  Peer* peer_;
  Buffer data_;
  Envelope envelope_;
};

// A message that is too long fills the buffer, and ends the receive with ErrorCode::truncate.
class Receive : public Request {
 public:
  void receive(const Buffer& into, Envelope wanted);
  void receive(const Buffer& into, Ref<Message> message);  // one that take_message() gave
  void cancel() override;
  void explain(Needs& needs) const override;
  // Nearly every program posts short receives, and they should start no thread.
  bool needs_helper(std::uint64_t eager_limit_bytes) const override { return into_.bytes > eager_limit_bytes; }

  // The rest is for the engine. start_in() takes a kept message or else posts the receive; it is defined in
  // matcher.hpp.
  inline void start_in(Matcher& matcher, const Buffer& into, Envelope wanted);
  const Buffer& buffer() const { return into_; }
  void match(const Envelope& envelope, std::uint64_t bytes) {
    status.source = envelope.source;
    status.tag = envelope.tag;
    status.bytes = bytes < into_.bytes ? bytes : into_.bytes;
    message_bytes_ = bytes;
  }
  void match(const Buffer& into, const Envelope& envelope, std::uint64_t bytes) {
    into_ = into;
    match(envelope, bytes);
  }
  void finish() { message_bytes_ > into_.bytes ? finish_truncated() : complete(); }
  void fill_from(const Message& message);  // whose data has arrived
  void finish_with(const Message& message) {
    fill_from(message);
    finish();
  }
  const Envelope& wanted() const { return wanted_; }
  void give_up(ErrorCode code);  // interrupts it, unless it has been matched

 protected:
  inline void receive_first(const Buffer& into, Envelope wanted);  // as Send::send_first()

 private:
  friend class Matcher;

  void take(Matcher& matcher, Message& message);
  [[gnu::cold]] void start_screened(Matcher& matcher);
  void finish_truncated();
  bool is_unmatched() const override { return posted_in_ != nullptr; }

  Link<Receive> link_;
  Matcher* posted_in_ = nullptr;
  std::uint64_t order_;
  Buffer into_;
  Envelope wanted_;
  std::uint64_t message_bytes_;  // set by match()
};

// Sends a standard message if that takes no waiting, as is usual for a short one. It needs no request.
bool try_send(const Buffer& data, transport::ProcessIndex to, Envelope envelope);

// These two return when the transfer is done. The error of a receive shows in its status, without its cause.
void send_and_wait(const Buffer& data, transport::ProcessIndex to, Envelope envelope,
                   SendMode mode = SendMode::standard);
Status receive_and_wait(const Buffer& into, Envelope wanted);

}  // namespace mpid::p2p
