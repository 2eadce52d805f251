#include <algorithm>
#include <set>

#include "mpid/daemon/clients/requests.hpp"
#include "mpid/daemon/jobs/accounts.hpp"
#include "mpid/daemon/launches/plan.hpp"
#include "mpid/launch/surroundings.hpp"

namespace mpid {
namespace {

// Whether the submitter has surroundings that differ from ours and from our parent's. The parent's count too, since
// mpid itself may run in namespaces of its own.
bool is_sandboxed(const protocol::Submit& submit) {
  if (submit.surroundings().empty()) return false;
  static const std::set<std::string> plain = [] {
    std::set<std::string> facts;
    for (const pid_t pid : {0, ::getppid()}) {
      for (std::string& fact : surroundings_of(pid)) facts.insert(std::move(fact));
    }
    return facts;
  }();
  return !std::ranges::all_of(submit.surroundings(), [](const std::string& fact) { return plain.contains(fact); });
}

struct Submission {
  using Clock = std::chrono::steady_clock;

  const Node& node;
  Launches& launches;
  Client& client;
  protocol::Submit submit;
  std::vector<HostEntry> named;
  protocol::Account account;

  void refuse_here(const Error& why) const {
    client.refuse(why.context("node {} refuses the job", node.settings().name));
  }

  // A named node that is believed down is called anyway: it may be back, and otherwise the call gives the reason.
  // Its daemon may be restarting, so it is asked again until `deadline`.
  void reach_named_nodes(Clock::time_point deadline) const {
    std::vector<Mesh::NodeCall> calls;
    for (const HostEntry& host : named) {
      if (!node.mesh.is_up(host.name)) calls.emplace_back(Mesh::NodeCall{host.name}).call.set_state(true);
    }
    if (calls.empty()) return start();
    client.await(node.mesh.gather(std::move(calls), [*this, deadline](const auto& answers) {
      for (const Result<protocol::Answer>& answer : answers) {
        if (!answer) return Clock::now() < deadline ? retry_later(deadline) : client.refuse(answer.error());
      }
      start();
    }));
  }

  void retry_later(Clock::time_point deadline) const {
    const auto timer = std::make_shared<Timer>(node.loop);
    timer->start(retry_delay, [*this, deadline] { reach_named_nodes(deadline); });
    client.await(timer);
  }

  void start() const {
    if (Result<void> room = node.jobs.check_room(account); !room) return refuse_here(room.error());
    Result<Plan> plan = plan_job(node, submit, named, account);
    if (!plan) return client.refuse(plan.error());
    const protocol::Part& part = plan->record.part();
    Result<Lease> cores = part.ranks() > 0 && !plan->record.held() ? node.cores.take(part) : Lease{};
    if (!cores) return refuse_here(cores.error());
    const bool is_clients_child = part.ranks() == part.job().ranks() && is_sandboxed(submit);
    Fd socket = client.accept(part.job().id(), is_clients_child);
    if (!socket) return;
    const std::shared_ptr<Job> lead = node.jobs.add(std::move(plan->record), std::move(*cores));
    is_clients_child ? lead->start_through_client(std::move(plan->assignment), std::move(socket))
                     : lead->start(std::move(plan->assignment), std::move(socket));
    launches.add(lead);
  }
};

}  // namespace

void submit_job(const Node& node, Launches& launches, Client& client, const protocol::Submit& submit) {
  Result<std::vector<HostEntry>> named = named_nodes(node, submit.hosts());
  if (!named) return client.refuse(named.error());
  auto admitted = [submission = Submission{node, launches, client, submit, std::move(*named)}](
                      const Result<protocol::Account>& account) mutable {
    if (!account) return submission.refuse_here(account.error());
    submission.account = *account;
    submission.reach_named_nodes(Submission::Clock::now() + time_for_a_restart(submission.node.settings()));
  };
  client.await(admit_account(node.loop, node.settings(), client.account(), node.settings().name, std::move(admitted)));
}

}  // namespace mpid
