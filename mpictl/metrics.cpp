// Prometheus's text format. Labels hold only our own words, never a user's.
#include <algorithm>

#include "mpictl/daemon_client.hpp"
#include "mpictl/display/job_facts.hpp"
#include "mpictl/display/view.hpp"
#include "mpictl/options.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

using protocol::JobInfo;
using protocol::NodeInfo;

std::string heading(const char* name, const char* type, const char* help) {
  return fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

std::string node_metrics(const protocol::Metrics& metrics) {
  const auto& nodes = metrics.nodes().nodes();
  std::string text = heading("mpid_nodes", "gauge", "Nodes of the cluster by state, as this node sees them.");
  for (const NodeInfo::State state : {NodeInfo::UP, NodeInfo::DRAINED, NodeInfo::DOWN}) {
    text +=
        fmt::format("mpid_nodes{{state=\"{}\"}} {}\n", lowercase(NodeInfo::State_Name(state)),
                    std::count_if(nodes.begin(), nodes.end(), [&](const auto& node) { return node.state() == state; }));
  }
  text += heading("mpid_slots", "gauge", "Slots of this node.") + fmt::format("mpid_slots {}\n", metrics.slots());
  text += heading("mpid_cores_in_use", "gauge", "Cores that the jobs on this node were granted; may exceed its slots.");
  return text + fmt::format("mpid_cores_in_use {}\n", metrics.cores_in_use());
}

std::string job_metrics(const protocol::Metrics& metrics) {
  const auto sample = [&](const char* name, const char* label, JobInfo::State state) {
    return fmt::format("{}{{{}=\"{}\"}} {}\n", name, label, state_name(state),
                       state < metrics.jobs_by_state_size() ? metrics.jobs_by_state(state) : 0);
  };
  std::string text = heading("mpid_jobs", "gauge", "Jobs that this node took and that have not ended.");
  for (const JobInfo::State state : {JobInfo::WAITING, JobInfo::RUNNING}) text += sample("mpid_jobs", "state", state);
  text += heading("mpid_jobs_ended_total", "counter", "Jobs that this node took, by outcome.");
  for (const JobInfo::State state : {JobInfo::SUCCEEDED, JobInfo::FAILED, JobInfo::CANCELLED}) {
    text += sample("mpid_jobs_ended_total", "outcome", state);
  }
  return text;
}

std::string launch_metrics(const protocol::Metrics& metrics) {
  std::string text =
      heading("mpid_launch_seconds", "histogram", "Time from a job's placement until all its ranks run.");
  for (const protocol::LaunchBucket& bucket : metrics.launch_buckets()) {
    text += fmt::format("mpid_launch_seconds_bucket{{le=\"{}\"}} {}\n", static_cast<double>(bucket.at_most_ms()) / 1e3,
                        bucket.jobs());
  }
  return text + fmt::format(
                    "mpid_launch_seconds_bucket{{le=\"+Inf\"}} {0}\nmpid_launch_seconds_sum {1}\n"
                    "mpid_launch_seconds_count {0}\n",
                    metrics.launches(), static_cast<double>(metrics.launch_time_us()) / 1e6);
}

Result<int> run(Arguments arguments) {
  Options options{"mpictl metrics", "Prints this node's metrics in Prometheus's text format."};
  if (Result<void> parsed = options.parse(arguments); !parsed) return parsed.error();
  return show_view([]() -> Result<std::string> {
    protocol::Request request;
    request.set_metrics(true);
    const Result<protocol::Reply> reply = ask_daemon(request);
    if (!reply) return reply.error();
    return node_metrics(reply->metrics()) + job_metrics(reply->metrics()) + launch_metrics(reply->metrics());
  });
}

const Command metrics{"metrics", "Print metrics for Prometheus", run};

}  // namespace
}  // namespace mpid
