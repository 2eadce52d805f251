// The recordings of a job, with one numbering of its ranks and its sites, and one clock.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "mpid/base/recording.hpp"
#include "mpid/protocol/recording.pb.h"

namespace mpid::report {

using RankIndex = std::size_t;
using SiteIndex = std::size_t;

// All text here is printable.
struct RankName {
  std::string text() const;  // "rank 3", or "rank 3 of spawned world 1"

  std::uint32_t world = 0;
  std::uint32_t rank = 0;
  std::string node;
};

struct SiteName {
  std::string text() const;  // "MPI_Send, solver.c:88"
  auto operator<=>(const SiteName&) const = default;

  std::string function;
  std::string place;  // "solve (solver.c:88)"
};

// One MPI program of a rank. A script may run several, one after the other.
struct Program {
  std::int64_t on_lead_clock(std::int64_t ns) const;
  SiteIndex site_of(recording::SiteIndex own) const { return site_indices[own < site_indices.size() ? own : 0]; }

  RankIndex rank = 0;
  recording::Summary summary{};
  std::int64_t ended_ns = 0;
  std::vector<SiteIndex> site_indices;
  std::vector<recording::Site> sites;
  std::vector<recording::Wait> waits;
  std::vector<recording::Traffic> traffic;
  std::vector<recording::Arrival> arrivals;
  std::vector<recording::Event> events;
  std::vector<protocol::ClockReading> clock;
};

class Job {
 public:
  explicit Job(const protocol::ReportOrder& order);

  std::optional<RankIndex> find(const recording::Process& process) const;

  std::vector<RankName> ranks;  // ascending
  std::vector<SiteName> sites;
  std::vector<Program> programs;

 private:
  std::map<std::pair<std::uint64_t, std::uint64_t>, RankIndex> rank_indices_;
};

}  // namespace mpid::report
