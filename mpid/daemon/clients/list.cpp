// One list of jobs from those of all nodes, several of which may know the same job.
#include <map>
#include <set>

#include "mpid/daemon/clients/requests.hpp"
#include "mpid/daemon/tree/job_tree.hpp"

namespace mpid {
namespace {

class MergedList {
 public:
  void add(const std::string& node, const protocol::JobList& list) {
    answered_.insert(node);
    for (const protocol::JobInfo& job : list.jobs()) {
      const auto role = lead_node_of(job) == node   ? protocol::Answer::LEAD
                        : job.submit_node() == node ? protocol::Answer::ORIGIN
                                                    : protocol::Answer::MEMBER;
      Entry& best = jobs_[job.id()];
      if (role == protocol::Answer::MEMBER && best.role == role) best.job.mutable_nodes()->MergeFrom(job.nodes());
      if (role > best.role) best = {role, job};
    }
  }

  // A job that its lead's node no longer lists has just ended.
  void move_to(protocol::JobList& list) {
    for (auto& [id, entry] : jobs_) {
      const bool is_outdated = entry.role == protocol::Answer::ORIGIN &&
                               entry.job.state() == protocol::JobInfo::RUNNING &&
                               answered_.contains(entry.job.lead_node());
      if (!is_outdated) *list.add_jobs() = std::move(entry.job);
    }
  }

 private:
  struct Entry {
    protocol::Answer::Keeper role = protocol::Answer::NONE;
    protocol::JobInfo job;
  };

  std::map<std::string, Entry> jobs_;
  std::set<std::string> answered_;
};

}  // namespace

void list_jobs(const Node& node, Client& client, const protocol::Call& call) {
  std::vector<std::string> names;
  std::vector<Mesh::NodeCall> calls;
  protocol::Reply known_gaps;
  known_gaps.mutable_jobs();
  for (const std::string& name : node.mesh.nodes()) {
    node.mesh.is_up(name) ? calls.push_back({names.emplace_back(name), call})
                          : known_gaps.mutable_jobs()->add_gaps(fmt::format("node {} is down", name));
  }
  client.await(node.mesh.gather(std::move(calls), [&client, names, known_gaps](const auto& answers) {
    protocol::Reply reply = known_gaps;
    MergedList merged;
    for (std::size_t index = 0; index < answers.size(); ++index) {
      answers[index] ? merged.add(names[index], answers[index]->reply().jobs())
                     : reply.mutable_jobs()->add_gaps(answers[index].error().message());
    }
    merged.move_to(*reply.mutable_jobs());
    client.reply(reply);
  }));
}

}  // namespace mpid
