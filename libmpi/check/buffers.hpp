// The memory of pending operations: none may write what another uses, and the program may not change what is sent.
#pragma once

#include <list>
#include <optional>
#include <unordered_map>

#include "libmpi/check/intervals.hpp"
#include "libmpi/check/postponed.hpp"

namespace mpid::check {

// Whether the address lies in this thread's stack, below the frame that has made the call.
bool is_in_dead_frame(const void* address, const watch::Call& call);

class Buffers {
 public:
  // One part of a pending operation.
  class Claim {
   public:
    Claim(Buffers& buffers, const watch::Call& call, const watch::Part& part);
    Claim(const Claim&) = delete;
    ~Claim() { index_.remove(position_); }

    bool is_received() const { return part_.is_received(); }
    void seal();  // its bytes must stay as they are now
    void verify(const watch::Call& completing) const;

   private:
    bool overlaps(const Claim& other) const;
    wire::Mention describe() const;

    watch::SiteIndex site_;
    std::uint64_t operation_;
    watch::Part part_;
    std::optional<std::uint64_t> checksum_;
    Intervals<const Claim*>& index_;
    Intervals<const Claim*>::Position position_;
  };
  using Claims = std::list<Claim>;

  explicit Buffers(Postponed& postponed) : postponed_(postponed) {}

  void begin(const watch::Call& call);
  void end(const watch::Call& call);

  Claims claim(const watch::Call& call, const watch::Operation& operation, bool is_pending);

 private:
  Postponed& postponed_;
  std::uint64_t operations_ = 0;
  Intervals<const Claim*> sent_;
  Intervals<const Claim*> received_;
  std::unordered_map<const watch::Call*, Claims> of_calls_;
  std::unordered_map<const p2p::Request*, Claims> of_requests_;
};

}  // namespace mpid::check
