#pragma once

#include <cstddef>
#include <memory>

#include "mpid/base/board.hpp"
#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"

namespace mpid {

// The shared memory of one world's ranks on this node. It lives on after this object for as long as ranks have it
// mapped.
class Segment {
 public:
  static Result<Segment> create(std::size_t local_ranks);

  Result<Fd> share() const;
  void announce_mail(std::size_t local_rank) const { board_->doorbells[local_rank].announce_mail(); }
  void announce_departure(std::size_t local_rank) const { board_->doorbells[local_rank].has_left.store(1); }
  const Vitals& vitals(std::size_t local_rank) const { return board_->vitals[local_rank]; }

 private:
  struct Unmap {
    void operator()(Board* board) const;
  };

  Fd memory_;
  std::unique_ptr<Board, Unmap> board_;
};

}  // namespace mpid
