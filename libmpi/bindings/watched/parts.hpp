#pragma once

#include "libmpi/bindings/buffers.hpp"
#include "libmpi/bindings/watched/watched_call.hpp"
#include "libmpi/watch/call.hpp"

namespace mpid::bindings {

inline constexpr p2p::Direction sent_part = p2p::Direction::out;
inline constexpr p2p::Direction received_part = p2p::Direction::in;

// The type of an empty block may be anything.
inline watch::Part& add_part(watch::Operation& operation, const WatchedData& data, p2p::Direction direction,
                             int peer = watch::nobody) {
  datatype::Datatype* type = data.count != 0 ? &checked_datatype(data.type) : nullptr;
  if (type != nullptr) checked_buffer(data.address, data.count, *type);
  return operation.parts.emplace_back(watch::Part{data.address, data.count, type, direction, peer});
}

}  // namespace mpid::bindings
