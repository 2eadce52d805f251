// Messages between two processes, as all layers above send and receive them. Arguments are not checked here.
//
// Messages from one process with one context match in the order of their starts. The buffer, and its layout, must stay
// valid until the transfer is done. A finished transfer may be started again.
#pragma once

#include <cstdint>

#include "libmpi/p2p/request.hpp"
#include "libmpi/support/buffer.hpp"
#include "libmpi/support/list.hpp"
#include "libmpi/transport/process_id.hpp"

namespace mpid::p2p {

// Keeps apart the messages of different communicators and purposes. It needs no registration: a message may arrive
// before its receiver knows the context.
using Context = std::uint64_t;

struct Envelope {
  Context context = 0;
  int source = 0;  // the sender's rank, in whatever numbering both sides use; a receive may give any_source
  int tag = 0;     // not negative; a receive may give any_tag

  bool operator==(const Envelope&) const = default;
};

enum class SendMode : std::uint8_t { standard, synchronous };

class Message;
class Peer;

class Send : public Request {
 public:
  void send(const Buffer& data, transport::ProcessIndex to, Envelope envelope, SendMode mode = SendMode::standard);
  void cancel() override;
  void explain(Needs& needs) const override;

 protected:
  // For a request that has not been used before. It is in first_start.hpp.
  inline void send_first(const Buffer& data, transport::ProcessIndex to, Envelope envelope, SendMode mode);

 private:
  friend class Peer;
  enum class Step : std::uint8_t { settled, partly_accepted, queued, eager, offered, retracting };

  void queue(const Buffer& data, SendMode mode);

  // Those without a value get one before they are needed. The time of a short message goes by its number of stores.
  Step step_{};
  SendMode mode_{};
  std::uint32_t offer_;
  std::uint64_t serial_;  // among our messages to the peer
  Link<Send> link_;
  Peer* peer_;
  Buffer data_;
  Envelope envelope_;
  std::uint64_t sent_bytes_;
  std::uint64_t target_address_;
};

// A message that is too long fills the buffer, and ends the receive with ErrorCode::truncate.
class Receive : public Request {
 public:
  void receive(const Buffer& into, Envelope wanted);
  void receive(const Buffer& into, Ref<Message> message);  // one that take_message() gave
  void cancel() override;
  void explain(Needs& needs) const override;

 protected:
  inline void receive_first(const Buffer& into, Envelope wanted);  // as Send::send_first()

 private:
  friend class Matcher;
  friend class Peer;
  friend class Stash;

  void match(const Envelope& envelope, std::uint64_t bytes) {
    status.source = envelope.source;
    status.tag = envelope.tag;
    status.bytes = bytes < into_.bytes ? bytes : into_.bytes;
    message_bytes_ = bytes;
    awaited_bytes_ = received_bytes_ = 0;
  }
  void finish() { message_bytes_ > into_.bytes ? finish_truncated() : complete(); }
  void finish_truncated();
  void finish_with(const Message& message);  // whose data has arrived
  void take(Message& message);

  Link<Receive> link_;
  bool posted_ = false;
  std::uint64_t order_;
  Buffer into_;
  Envelope wanted_;
  std::uint64_t message_bytes_;  // these three are set by match()
  std::uint64_t awaited_bytes_;  // of those that come in frames
  std::uint64_t received_bytes_;
};

// Sends a standard message if that takes no waiting, which is the rule for a small one. It needs no request.
bool try_send(const Buffer& data, transport::ProcessIndex to, Envelope envelope);

// These two return when the transfer is done. A truncation shows in the status, and is not thrown.
void send_and_wait(const Buffer& data, transport::ProcessIndex to, Envelope envelope,
                   SendMode mode = SendMode::standard);
Status receive_and_wait(const Buffer& into, Envelope wanted);

}  // namespace mpid::p2p
