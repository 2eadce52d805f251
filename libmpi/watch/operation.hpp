// What a call does with the program's data, in terms that are the same for every ABI.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "libmpi/comm/communicator.hpp"
#include "libmpi/datatype/datatype.hpp"
#include "libmpi/op/op.hpp"
#include "libmpi/rma/window.hpp"

namespace mpid::watch {

// As a Part's peer, besides a rank or any_source.
inline constexpr int nobody = -10;    // only its memory matters
inline constexpr int everyone = -11;  // all such parts of a collective, at all ranks, have one signature

struct Part {
  Count bytes() const { return type ? count * type->size() : 0; }  // of one block
  Buffer memory() const { return has_memory && type ? type->buffer(address, count * blocks) : Buffer{}; }
  bool is_received() const { return direction == p2p::Direction::in; }

  const void* address = nullptr;
  Count count = 0;
  Ref<const datatype::Datatype> type;  // null if the count is 0
  p2p::Direction direction{};
  int peer = nobody;
  int tag = 0;
  int blocks = 1;          // that follow each other in memory
  bool has_memory = true;  // false where another part has it, as with MPI_IN_PLACE
};

// The far side of a one-sided access. The parts of the operation are its buffers at the origin.
struct Target {
  enum class Effect : std::uint8_t { read, write, atomic_read, update };

  Effect effect{};
  int rank = 0;
  Count displacement = 0;
  Part data;
};

struct Operation {
  enum class Kind : std::uint8_t { none, local, file, messages, partitioned, collective, access };

  void clear() {
    kind = Kind::none;
    communicator = {};
    parts.clear();
    root.reset();
    op.reset();
    window = {};
    target.data.type = {};
  }

  Kind kind{};
  Ref<comm::Communicator> communicator;
  std::vector<Part> parts;

  std::uint64_t number = 0;  // counts the collectives of the communicator
  std::optional<int> root;
  std::optional<op::OpId> op;

  Ref<rma::Window> window;
  Target target;
};

}  // namespace mpid::watch
