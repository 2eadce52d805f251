// The tables of a Recording that are about other processes. What finds no room in one is left out of it.
#pragma once

#include <bit>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "libmpi/comm/communicator.hpp"
#include "libmpi/watch/sites.hpp"

namespace mpid::profile {

recording::Process name_of(transport::ProcessIndex process);

class Partners {
 public:
  void add_wait(watch::SiteIndex site, transport::ProcessIndex partner, std::uint64_t ns);
  void add_traffic(transport::ProcessIndex partner, std::uint64_t bytes);
  void sample_arrival(const comm::Communicator& communicator, std::uint64_t number, watch::SiteIndex site,
                      std::int64_t at_ns, std::int64_t took_ns);

 private:
  std::unordered_map<std::uint64_t, recording::Wait*> waits_;  // by site and partner
  std::vector<recording::Traffic*> traffic_;                   // by partner
  std::vector<recording::Arrival*> samples_;                   // by site: the first of its rows

  const std::size_t max_waits_ = watch::share_of(1 << 20, 256, decltype(recording::Recording::waits)::capacity);
  const std::size_t max_traffic_ = watch::share_of(1 << 20, 64, decltype(recording::Recording::traffic)::capacity);
  const std::size_t samples_of_site_ = std::bit_floor(watch::share_of(1 << 16, 16, 256));
};

}  // namespace mpid::profile
