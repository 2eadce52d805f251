// Between the typed frames of frames.hpp and the header that travels. All of it is inline, and compiles to moves.
#pragma once

#include <cstddef>
#include <type_traits>

#include "libmpi/p2p/frames.hpp"

namespace mpid::p2p {

// Calls `copy(field, word)` for each field of a frame. Fields take the header's words of their size, in order.
template <class Frame, class Header>
[[gnu::always_inline]] inline void pair_fields(Frame& frame, Header& header, auto copy) {
  frame.fields([&](auto&... fields) {
    static_assert(((sizeof fields == 8) + ...) <= std::extent_v<decltype(header.wide)>);
    static_assert(((sizeof fields != 8) + ...) <= std::extent_v<decltype(header.narrow)>);
    std::size_t wide = 0;
    std::size_t narrow = 0;
    ((sizeof fields == 8 ? copy(fields, header.wide[wide++]) : copy(fields, header.narrow[narrow++])), ...);
  });
}

// Copying a header whose fields have just been stored one by one would stall the processor, so it is made in place.
template <class Frame>
[[gnu::always_inline]] inline void encode_into(FrameHeader& header, Frame frame) {
  header = {.kind = Frame::kind};
  pair_fields(frame, header, []<class Word>(auto field, Word& word) { word = static_cast<Word>(field); });
}

template <class Frame>
[[gnu::always_inline]] inline FrameHeader encode(const Frame& frame) {
  FrameHeader header;
  encode_into(header, frame);
  return header;
}

template <class Frame>
[[gnu::always_inline]] inline Frame decode(const FrameHeader& header) {
  Frame frame;
  pair_fields(frame, header, []<class Field>(Field& field, auto word) { field = static_cast<Field>(word); });
  return frame;
}

template <class... Frames>
struct FrameList {
  static void dispatch(const FrameHeader& header, const auto& handle) {
    const bool is_known = ((header.kind == Frames::kind && (handle(decode<Frames>(header)), true)) || ...);
    if (!is_known) throw BadFrame{"it is of an unknown kind"};
  }
};

// AllFrames::dispatch() calls `handle` with the typed frame that a header stands for.
using AllFrames =
    FrameList<frame::Eager, frame::Offer, frame::Accept, frame::Data, frame::Source, frame::AcceptPart, frame::Placed,
              frame::Fetched, frame::OfferWithData, frame::CreditReturn, frame::StarvedOffer, frame::RetractOffer,
              frame::RetractEager, frame::Retracted, frame::Revocation, frame::GpuSource, frame::Spoiled>;

}  // namespace mpid::p2p
