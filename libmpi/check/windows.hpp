// Finds accesses to a window that conflict within an epoch, and origin buffers that are used before it ends.
//
// In an active epoch the target compares the accesses of all origins, whose labels it gets. In a passive one each
// origin compares only its own, since nothing shows whether those of others were concurrent.
#pragma once

#include <map>
#include <memory>

#include "libmpi/check/buffers.hpp"

namespace mpid::check {

class Windows {
 public:
  Windows(Buffers& buffers, Labels& labels) : buffers_(buffers), labels_(labels) {}

  void begin(const watch::Call& call);
  void end(const watch::Call& call);
  void take(const Label& access);

 private:
  using Accesses = Intervals<std::shared_ptr<const Label>>;
  enum class Epoch : std::uint8_t { fenced, started, locked };
  struct Window {
    watch::SiteIndex site = 0;
    Epoch epoch = Epoch::locked;
    std::uint64_t fences = 0;
    std::size_t labelled = 0;                       // accesses of this epoch
    std::optional<watch::SiteIndex> fenced_access;  // since the last fence
    std::map<std::uint64_t, Accesses> incoming;     // by the fences before them; 0 after MPI_Win_post
    std::map<int, Accesses> outgoing;               // by target
    std::map<int, Buffers::Claims> claims;          // by target
  };

  Window* find(const watch::Call& call);
  void add_access(const watch::Call& call, Window& window);
  static void add(Accesses& accesses, const Label& access);
  static void complete(const watch::Call& call, Window& window);

  Buffers& buffers_;
  Labels& labels_;
  std::map<p2p::Context, Window> windows_;
};

}  // namespace mpid::check
