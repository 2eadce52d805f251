// Who has this node's cores and GPUs, and who waits for them. Those are served in the order in which they came.
//
// A job that would take its user past max_user_slots lets others pass.
//
// A job that was submitted inside another must never wait for that one, which waits for it. So it goes ahead of the
// queue, and it borrows the outer job's cores if it fits them or if no others could ever come free.
#pragma once

#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mpid/base/result.hpp"
#include "mpid/base/settings.hpp"
#include "mpid/event/loop.hpp"
#include "mpid/placement/cores.hpp"
#include "mpid/placement/gpus.hpp"
#include "mpid/protocol/mesh.pb.h"

namespace mpid {

// A job's cores, or its place in the queue. Both are given up with the last reference to it.
struct CoreLease {
  std::string job;
  std::string origin;  // the node that took the job
  std::uint32_t user = 0;
  std::string outer_job;
  std::uint32_t attempt = 0;  // as in Part
  CoreRequest request;
  bool is_wide = false;  // as in Part
  bool granted = false;
  CoreGrant grant;
  Callback on_granted;

  std::uint32_t gpus_per_rank = 0;
  bool wants_own_gpus = false;
  std::optional<protocol::GpuGrant> gpus;  // once granted, unless its ranks may see all

  bool is_borrowed = false;           // the grant is not in the node's ledger
  std::shared_ptr<CoreLease> lender;  // keeps the lender's cores taken; empty after a restart
  std::optional<CoreLedger> lent;     // what the jobs inside this one have borrowed
};
using Lease = std::shared_ptr<CoreLease>;

class CoreQueue {
 public:
  CoreQueue(std::vector<Core> cores, std::vector<Gpu> gpus, Callback on_change);

  void configure(const NodeSettings& settings);
  void keep_to(const CpuList& cpus);  // as the admin allows; empty for all

  // The job's lease if it has one, else cores at once, else an error.
  Result<Lease> take(const protocol::Part& part);
  // A place in the queue, unless the job could never run here. `on_granted` comes only if it had to wait.
  Result<Lease> reserve(const protocol::Part& part, Callback on_granted);
  // For a job from before a restart.
  Lease restore(const protocol::Part& part, const CoreShare& share, bool is_borrowed, const protocol::GpuGrant& gpus);

  Result<protocol::RankMap::Node> preview(const protocol::Part& part) const;

  std::uint32_t slots() const { return slots_; }
  const Shape& shape() const { return shape_; }
  std::uint32_t gpu_count() const { return static_cast<std::uint32_t>(gpus_.size()); }
  protocol::GpuGrant shared_gpus(std::uint32_t per_rank) const;  // for the spawns of a job that has no lease
  std::uint64_t cores_in_use() const { return ledger_.used_slots(); }
  bool has(const std::string& job) const { return find(job) != nullptr; }
  bool is_empty() const { return leases_.empty(); }
  bool is_contended() const;  // whether a job may have to wait
  bool has_dedicated() const;
  std::uint32_t dedicable_cores() const { return std::min(slots_, ledger_.core_count()); }
  CpuList cpus_open_to(const CoreLease& lease) const;
  std::vector<Lease> leases() const;

 private:
  Lease find(const std::string& job, std::optional<std::uint32_t> attempt = {}) const;  // by default its latest
  bool is_past_user_limit(const CoreLease& lease) const;
  CoreRequest request_of(const protocol::Part& part) const;
  Lease enlist(const protocol::Part& part);
  bool has_room(const CoreRequest& request) const;
  Lease lender_for(const CoreLease& lease) const;
  bool must_borrow(const CoreLease& lease, const CoreLease& lender) const;
  void grant(CoreLease& lease, Lease lender);
  void serve();

  GpuLedger gpu_ledger() const;
  GpuRequest gpu_request_of(const CoreLease& lease) const;
  Result<void> check_gpus(const GpuRequest& request) const;
  bool has_gpus_for(const CoreLease& lease) const;
  void grant_gpus(CoreLease& lease) const;

  CoreLedger ledger_;
  std::vector<Gpu> gpus_;
  Shape shape_ = ledger_.shape();
  std::string node_;
  Callback on_change_;
  std::optional<std::uint32_t> stated_slots_;
  std::uint32_t slots_ = 0;
  std::uint32_t max_user_slots_ = 0;
  bool oversubscribe_ = true;
  std::list<std::weak_ptr<CoreLease>> leases_;
};

}  // namespace mpid
