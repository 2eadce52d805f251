#include <algorithm>
#include <csignal>
#include <set>

#include "mpid/daemon/clients/requests.hpp"
#include "mpid/daemon/detached/detached_jobs.hpp"
#include "mpid/daemon/jobs/accounts.hpp"
#include "mpid/daemon/jobs/results.hpp"
#include "mpid/daemon/launches/launch.hpp"
#include "mpid/daemon/launches/placing.hpp"
#include "mpid/daemon/launches/plan.hpp"
#include "mpid/launch/surroundings.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {
namespace {

// Whether the submitter has surroundings that differ from ours and from our parent's. The parent's count too, since
// mpid itself may run in namespaces of its own.
bool is_sandboxed(const protocol::Submit& submit, pid_t submitter) {
  if (submit.surroundings().empty()) return false;
  static const std::set<std::string> plain = [] {
    std::set<std::string> facts;
    for (const pid_t pid : {0, ::getppid()}) {
      for (std::string& fact : surroundings_of(pid)) facts.insert(std::move(fact));
      for (std::string& fact : limiting_cgroups_of(pid == 0 ? ::getpid() : pid)) facts.insert(std::move(fact));
    }
    return facts;
  }();
  const auto is_plain = [](const std::string& fact) { return plain.contains(fact); };
  return !std::ranges::all_of(submit.surroundings(), is_plain) ||
         !std::ranges::all_of(limiting_cgroups_of(submitter), is_plain);
}

// Answers the client of a detached job, and cancels the job if the client leaves before that.
class Receipt {
 public:
  Receipt(Client& client, std::shared_ptr<Submitted> job)
      : client_(client), job_(std::move(job)), observer_(job_->observe([this] { answer(); })) {
    answer();
  }
  ~Receipt() {
    if (!observer_) return;
    protocol::Cancel cancel = failure("the mpictl that submitted the job has gone");
    cancel.set_exit_status(protocol::exit_status::of_signal(SIGTERM));
    cancel.set_cancelled(true);
    job_->cancel(cancel, /*hurried=*/false);
  }

 private:
  void answer() {
    if (!job_->is_accepted() && !job_->has_ended()) return;
    protocol::Reply reply;
    job_->is_accepted() ? void(*reply.mutable_detached() = job_->info())
                        : void(*reply.mutable_result() = job_->info().result());
    observer_.reset();
    client_.reply(reply);
  }

  Client& client_;
  std::shared_ptr<Submitted> job_;
  Work observer_;
};

struct Submission {
  using Clock = std::chrono::steady_clock;

  const Node& node;
  Client& client;
  protocol::Submit submit;
  protocol::Account account;

  void refuse_here(const Error& why) const {
    client.refuse(why.context("node {} refuses the job", node.settings().name));
  }

  // A named node that is believed down is called anyway: it may be back, and otherwise the call gives the reason.
  // Its daemon may be restarting, so it is asked again until `deadline`.
  void reach_named_nodes(Clock::time_point deadline) const {
    std::vector<Mesh::NodeCall> calls;
    for (const protocol::Host& host : submit.hosts()) {
      if (!node.mesh.is_up(host.name())) calls.emplace_back(Mesh::NodeCall{host.name()}).call.set_state(true);
    }
    if (calls.empty() || submit.has_array()) return start();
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
    Result<protocol::Record> record = plan_job(node, submit, account);
    if (!record) return client.refuse(record.error());
    if (!submit.has_submission()) return lead(std::move(*record));
    Result<std::shared_ptr<Submitted>> job = node.detached.submit(std::move(*record));
    job ? client.await(std::make_shared<Receipt>(client, std::move(*job))) : refuse_here(job.error());
  }

  void lead(protocol::Record record) const {
    if (Result<void> room = node.jobs.check_room(account); !room) return refuse_here(room.error());
    Result<void> planned = place(node, view_of(node), record);
    if (planned) planned = make_job_key(node, record);
    if (!planned) return client.refuse(planned.error());
    const protocol::Part& part = record.part();
    const bool is_clients_child = part.ranks() == part.job().ranks() && is_sandboxed(submit, client.pid());
    if (!record.held() || is_clients_child) record.set_movable(false);
    // Its lead is then started without what only ranks need.
    if (node.cores.slots() == 0 || node.health.has_disk_fault())
      record.mutable_submit()->add_excluded()->set_name(node.settings().name);
    Result<Lease> cores = part.ranks() > 0 && !record.held() ? node.cores.take(part) : Lease{};
    if (!cores) return refuse_here(cores.error());
    Fd socket = client.accept(part.job().id(), is_clients_child);
    if (!socket) return;
    protocol::Assignment assignment = assignment_of_lead(node, record);
    node.launches.start(std::move(record), std::move(*cores), std::move(assignment), std::move(socket),
                        is_clients_child);
  }
};

}  // namespace

void submit_job(const Node& node, Client& client, const protocol::Submit& submit) {
  Result<protocol::Submit> checked = checked_request(node, submit);
  if (!checked) return client.refuse(checked.error());
  auto admitted =
      [submission = Submission{node, client, std::move(*checked)}](const Result<protocol::Account>& account) mutable {
        if (!account) return submission.refuse_here(account.error());
        submission.account = *account;
        submission.reach_named_nodes(Submission::Clock::now() + time_for_a_restart(submission.node.settings()));
      };
  client.await(admit_account(node.loop, node.settings(), client.account(), node.settings().name, std::move(admitted)));
}

}  // namespace mpid
