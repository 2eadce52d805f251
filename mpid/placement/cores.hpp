// Which cores the ranks of a job use on one node.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "mpid/placement/topology.hpp"
#include "mpid/protocol/daemon.pb.h"

namespace mpid {

// What `mpictl submit --bind` says. A Pinning can say more.
enum class Binding : std::uint8_t { automatic, core, numa, none };

struct CoreRequest {
  std::uint32_t ranks = 0;           // on this node
  std::uint32_t cores_per_rank = 0;  // 0 if neither --cores-per-rank nor OMP_NUM_THREADS states it
  Binding binding = Binding::automatic;
  bool dedicated = false;
  CpuList cpus;  // to which the job is confined, sorted; empty: any
  protocol::Pinning pinning;
  std::vector<CpuList> listed;  // what the pinning's lists mean on this node

  std::uint64_t slots() const { return std::uint64_t{ranks} * std::max(cores_per_rank, 1U); }
};

// What a ledger counts for one job.
struct CoreShare {
  std::vector<std::uint32_t> cores;  // the ledger's indices of the cores that it is bound to
  std::uint64_t slots = 0;           // bound or not
  bool dedicated = false;
};

struct CoreGrant {
  std::vector<CpuList> cpus_of_rank;  // empty if the ranks may run anywhere
  bool crowded = false;               // the ranks of all jobs that we know of outnumber the cores
  CoreShare share;
};

// A node's cores and the jobs that use them.
class CoreLedger {
 public:
  explicit CoreLedger(std::vector<Core> cores);

  void keep_to(const CpuList& cpus);  // from now on; they are sorted, and empty for all

  // Confines a request to the CPUs that its pinning names on the node `name`. It comes before all else.
  Result<void> find_named_cpus(CoreRequest& request, const std::string& name) const;

  // A dedicated job needs free cores. Any other needs one core that is not dedicated.
  bool has_room(const CoreRequest& request) const;
  CoreGrant choose(const CoreRequest& request) const;                 // there must be room
  protocol::RankMap::Node preview(const CoreRequest& request) const;  // as on an idle node, if there is no room
  void add(const CoreShare& share);
  void remove(const CoreShare& share);

  // An empty ledger for the jobs inside the one that has `share`: of its dedicated cores, or else of all shared ones.
  CoreLedger inside(const CoreShare& share) const;

  std::uint32_t cores_open_to(const CoreRequest& request) const;  // used or not
  std::uint32_t core_count() const { return cores_open_to({}); }
  CpuList cpus_open_to(const CoreRequest& request, const CoreShare& share) const;  // its own, or all shared ones
  std::uint64_t used_slots() const { return used_slots_; }
  Shape shape() const { return shape_of(cores_); }

 private:
  struct Use {
    std::uint32_t jobs = 0;
    bool dedicated = false;
  };

  std::uint64_t free_cores() const;
  std::vector<std::uint32_t> least_used_first(const CoreRequest& request) const;
  CpuList cpus_of(const std::vector<std::uint32_t>& cores, const CoreRequest& request) const;
  std::vector<CpuList> pin(const CoreRequest& request, const protocol::Pinning& pinning,
                           const std::vector<std::uint32_t>& usable) const;
  std::vector<std::uint32_t> cores_with(const CpuList& cpus, const std::vector<std::uint32_t>& among) const;
  std::vector<std::uint32_t> cores_to_count(const CoreRequest& request, const std::vector<CpuList>& cpus_of_rank,
                                            const std::vector<std::uint32_t>& usable) const;

  std::vector<Core> all_cores_;
  std::vector<Core> cores_;  // the same, with only the CPUs that may be used
  std::vector<Use> uses_;
  std::uint64_t used_slots_ = 0;
  bool is_whole_node_ = true;
};

}  // namespace mpid
