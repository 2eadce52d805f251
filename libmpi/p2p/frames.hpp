// The protocol between two processes, which is the same on every network.
//
// Eager: a standard send of up to eager_limit, while the sender has credit (credit.hpp).
//
//   sender -> receiver   Eager + payload
//   sender <- receiver   CreditReturn         once much is owed; less is returned in the next Eager the other way
//
// Rendezvous: any other send. Offers are matched in order with eager messages.
//
//   sender -> receiver   Source               only if the receiver may read the data itself (remote_memory.hpp)
//   sender -> receiver   Offer                or StarvedOffer, if only credit was lacking (reserve.hpp)
//   sender <- receiver   Accept               once a receive matches
//   sender -> receiver   Data + payload ...   at least one
//
// A receiver that has read all the data itself answers with Fetched instead of Accept. Where processors do the copying,
// it may leave the first half to the sender:
//
//   sender <- receiver   AcceptPart           then the receiver reads the second half
//   sender -> receiver   Placed               or Data, if the sender cannot write to the receiver's memory
//   sender <- receiver   Accept               for the same bytes again; for all, if the receiver could not read
//
// Over a slow route the data of an offer comes with it, as far as the sender's allowance lasts. That saves a round
// trip, and needs no more help from the sender. The send still completes only after a match.
//
//   sender -> receiver   OfferWithData + payload
//   sender <- receiver   Fetched              once a receive has it all; or an Accept of no bytes
//
// MPI_Cancel:
//
//   sender -> receiver   RetractEager or RetractOffer
//   sender <- receiver   Retracted            none for an offer that has been matched, since its answer says so
//
// Nothing here times out: the supervisor decides when a peer is lost.
#pragma once

#include <cstdint>
#include <type_traits>

#include "libmpi/p2p/envelope.hpp"
#include "libmpi/transport/frame.hpp"
#include "libmpi/transport/process_id.hpp"
#include "libmpi/transport/remote_memory.hpp"

namespace mpid::p2p {

using transport::FrameHeader;
using transport::FrameKind;

// Names a send that waits for an answer. Its sender uses it again once the send is complete.
using OfferId = std::uint32_t;
// Counts the messages from one process to another, from 1. Both count, so it does not travel with the message.
using Serial = std::uint64_t;

// Each has its kind, its text for the event ring, and its fields in the order of that text's arguments. The size of a
// payload is the first field.
namespace frame {

struct Eager {
  static constexpr FrameKind kind = FrameKind::eager;
  static constexpr const char* text = "eager message of {0} bytes with tag {3}";
  std::uint64_t bytes = 0;
  Envelope envelope;
  std::uint32_t returned_credit_bytes = 0;

  void fields(auto visit) { visit(bytes, envelope.context, envelope.source, envelope.tag, returned_credit_bytes); }
};

struct CreditReturn {
  static constexpr FrameKind kind = FrameKind::credit;
  static constexpr const char* text = "{0} bytes of credit";
  std::uint64_t bytes = 0;

  void fields(auto visit) { visit(bytes); }
};

// Where the data of the next offer lies.
struct Source {
  static constexpr FrameKind kind = FrameKind::source;
  static constexpr const char* text = "the next offer's data is at {0:#x}";
  transport::RemoteAddress data;

  void fields(auto visit) { visit(data.address, data.key, data.more_keys[0], data.more_keys[1]); }
};

struct Offer {
  static constexpr FrameKind kind = FrameKind::offer;
  static constexpr const char* text = "offer {4} of {0} bytes with tag {3}";
  std::uint64_t bytes = 0;
  Envelope envelope;
  OfferId id = 0;

  void fields(auto visit) { visit(bytes, envelope.context, envelope.source, envelope.tag, id); }
};

struct StarvedOffer : Offer {
  static constexpr FrameKind kind = FrameKind::starved_offer;
  static constexpr const char* text = "offer {4} of {0} bytes with tag {3}, for lack of credit";
};

struct OfferWithData : Offer {
  static constexpr FrameKind kind = FrameKind::offer_with_data;
  static constexpr const char* text = "offer {4} of {0} bytes with tag {3}, and its data";
};

// Asks for the message's first `bytes`, which are fewer than all if the receive truncates it.
struct Accept {
  static constexpr FrameKind kind = FrameKind::accept;
  static constexpr const char* text = "accept {0} bytes of offer {1}";
  std::uint64_t bytes = 0;
  OfferId offer = 0;

  void fields(auto visit) { visit(bytes, offer); }
};

struct AcceptPart {
  static constexpr FrameKind kind = FrameKind::accept_part;
  static constexpr const char* text = "accept the first {0} bytes of offer {1}";
  std::uint64_t bytes = 0;
  OfferId offer = 0;
  std::uint64_t target_address = 0;

  void fields(auto visit) { visit(bytes, offer, target_address); }
};

// The next bytes of an accepted message.
struct Data {
  static constexpr FrameKind kind = FrameKind::data;
  static constexpr const char* text = "{0} bytes of offer {1}";
  std::uint64_t bytes = 0;
  OfferId offer = 0;

  void fields(auto visit) { visit(bytes, offer); }
};

struct Placed : Data {
  static constexpr FrameKind kind = FrameKind::placed;
  static constexpr const char* text = "{0} bytes of offer {1} were written directly";
};

struct Fetched {
  static constexpr FrameKind kind = FrameKind::fetched;
  static constexpr const char* text = "the data of offer {0} has been taken";
  OfferId offer = 0;

  void fields(auto visit) { visit(offer); }
};

// The envelope and the serial find the message. The id is for the answer.
struct RetractOffer {
  static constexpr FrameKind kind = FrameKind::retract_offer;
  static constexpr const char* text = "cancel offer {4}";
  Serial serial = 0;
  Envelope envelope;
  OfferId id = 0;

  void fields(auto visit) { visit(serial, envelope.context, envelope.source, envelope.tag, id); }
};

struct RetractEager : RetractOffer {
  static constexpr FrameKind kind = FrameKind::retract_eager;
  static constexpr const char* text = "cancel message {0}, as offer {4}";
};

struct Retracted {
  static constexpr FrameKind kind = FrameKind::retracted;
  static constexpr const char* text = "offer {0} has ended, cancelled={1}";
  OfferId offer = 0;
  std::uint32_t cancelled = 0;  // 0 if a receive had matched it

  void fields(auto visit) { visit(offer, cancelled); }
};

// For a process that the job's lead does not tell.
struct Revocation {
  static constexpr FrameKind kind = FrameKind::revocation;
  static constexpr const char* text = "context {0} is revoked";
  Context context = 0;

  void fields(auto visit) { visit(context); }
};

}  // namespace frame

template <class Frame>
inline constexpr bool starts_message = std::is_same_v<Frame, frame::Eager> || std::is_base_of_v<frame::Offer, Frame>;

// Thrown for a frame that this protocol does not allow at that moment. It is a fault of the other process's library, or
// of a program that has overwritten that library's memory.
struct BadFrame {
  const char* fault;
};

}  // namespace mpid::p2p
