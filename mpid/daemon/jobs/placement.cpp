#include "mpid/daemon/jobs/placement.hpp"

#include <sys/resource.h>

#include "mpid/daemon/tree/job_tree.hpp"

namespace mpid {
namespace {

// The submitter's confinement holds for the ranks on its own node. A lead without those does almost none of the user's
// work, and must not be killed by the limits of a login node. It does write the job's output.
void confine(const protocol::Record& record, protocol::Assignment& assignment) {
  const protocol::Confinement& confinement = record.submit().confinement();
  const protocol::JobInfo& job = record.part().job();
  if (record.part().ranks() > 0 && lead_node_of(job) == job.submit_node()) {
    *assignment.mutable_confinement() = confinement;
    return;
  }
  for (const protocol::HardLimit& limit : confinement.limits()) {
    if (limit.resource() == RLIMIT_FSIZE) *assignment.mutable_confinement()->add_limits() = limit;
  }
}

}  // namespace

protocol::Assignment placement_of(const protocol::Record& record) {
  protocol::Assignment assignment = record.layout();
  for (const protocol::JobNode& node : record.part().job().nodes()) assignment.add_nodes(node.name());
  assignment.set_timeout_ms(record.part().job().timeout_ms());
  *assignment.mutable_behind() = members_of(record.part());
  if (record.submit().has_confinement()) confine(record, assignment);
  return assignment;
}

}  // namespace mpid
