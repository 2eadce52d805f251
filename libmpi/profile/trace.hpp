// The events of a Recording. Those of a call's messages come before the call's own.
#pragma once

#include <cstdint>

#include "libmpi/comm/communicator.hpp"
#include "libmpi/watch/sites.hpp"

namespace mpid::profile {

class Trace {
 public:
  // Tests that find nothing and follow each other at one site become one event.
  void add_call(watch::SiteIndex site, std::int64_t at_ns, std::int64_t took_ns, std::uint64_t bytes,
                bool is_fruitless);
  void add_send(const comm::Communicator& communicator, int to, int tag, std::uint64_t bytes);
  void add_receipt(const comm::Communicator& communicator, int from, int tag, std::uint64_t bytes);

 private:
  void add(const recording::Event& event) const;

  const std::size_t max_events_ = watch::share_of(1'000'000, 200, decltype(recording::Recording::events)::capacity);
};

}  // namespace mpid::profile
