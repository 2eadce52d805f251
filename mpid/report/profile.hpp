// Where a job's time has gone. Times are in seconds, and are sums over the ranks unless they are one rank's.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "mpid/report/job.hpp"

namespace mpid::report {

struct Times {
  double outside() const { return run - in_mpi; }

  double run = 0;  // from the end of MPI_Init to that of MPI_Finalize
  double in_mpi = 0;
  double waiting = 0;  // a part of `in_mpi`
};

struct Rank {
  RankName name;
  Times times;
};

struct Site {
  // The rank that is waited for most, and for how long.
  std::optional<std::pair<RankIndex, double>> most_awaited() const;
  std::pair<RankIndex, double> slowest() const;
  double imbalance() const;  // the slowest rank's time over the mean of those that call it

  SiteName name;
  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;
  double seconds = 0;
  double waiting = 0;
  std::map<RankIndex, double> seconds_by_rank;
  std::map<RankIndex, double> waiting_for;
  // Of a blocking collective.
  std::uint64_t samples = 0;
  std::map<RankIndex, std::uint64_t> last_arrivals;
};

struct Flow {
  RankIndex from = 0;
  RankIndex to = 0;
  std::string transport;
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
};

struct SizeClass {
  std::uint64_t least_bytes = 0;  // up to twice that
  std::uint64_t calls = 0;
};

struct Profile {
  double share(double seconds) const { return total.run > 0 ? seconds / total.run : 0; }
  const Rank& busiest() const;  // outside MPI. There must be a rank
  double imbalance() const;     // its time there over the mean

  std::string job;
  std::string command;
  std::vector<std::string> findings;  // the most important first
  std::vector<std::string> caveats;
  double longest_run = 0;
  Times total;
  std::vector<Rank> ranks;
  std::vector<Site> sites;  // the longest first
  std::vector<SizeClass> sizes;
  std::vector<Flow> flows;  // the largest first
};

Profile make_profile(const protocol::ReportOrder& order, const Job& job);

}  // namespace mpid::report
