#include "mpictl/submit/own_lead.hpp"

#include <sys/socket.h>

#include <array>
#include <list>
#include <utility>

#include "mpictl/own_jobs/job_server.hpp"
#include "mpictl/submit/submitter.hpp"
#include "mpid/base/wall_clock.hpp"
#include "mpid/placement/cores.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {
namespace {

protocol::JobInfo describe(const protocol::Submit& placement, const protocol::Assignment& assignment) {
  protocol::JobInfo job;
  job.set_id(assignment.job());
  job.set_name(placement.name());
  job.set_command(placement.command());
  job.set_ranks(static_cast<std::uint32_t>(assignment.node_of_rank_size()));
  for (const std::string& name : assignment.nodes()) job.add_nodes()->set_name(name);
  for (const std::uint32_t number : assignment.node_of_rank()) {
    protocol::JobNode& node = *job.mutable_nodes(static_cast<int>(number));
    node.set_ranks(node.ranks() + 1);
  }
  job.set_submit_node(assignment.node());
  job.set_submitted_ms(wall_clock_ms());
  job.set_timeout_ms(placement.timeout_ms());
  job.set_memory_bytes(placement.memory_bytes());
  job.set_directory(placement.directory());
  job.set_output(placement.output());
  return job;
}

class OwnLead {
 public:
  explicit OwnLead(const JobRequest& request) : request_(request) {}

  Result<protocol::JobResult> run(LeadOrders orders) {
    const std::string node = orders.supervisor.assignment.node();
    if (const Result<void> begun = begin(std::move(orders)); !begun) return begun.error();
    loop_.run();
    if (!how_it_ended_) return how_it_ended_.error();
    return submitter_->result_or(fmt::format("the job's supervisor on node {} {}", node, *how_it_ended_));
  }

 private:
  Result<void> begin(LeadOrders orders) {
    Result<std::unique_ptr<Submitter>> submitter = Submitter::open(loop_);
    if (!submitter) return submitter.error();
    submitter_ = std::move(*submitter);
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) < 0) return errno_error("socketpair");
    orders.supervisor.descriptors.emplace(orders.supervisor.descriptors.begin(), ends[1]);
    const Result<void> submitted = submitter_->submit(Fd{ends[0]}, request_.submission, [this] {
      if (submitter_->outcome().lead_silent) supervisor_->kill();
      step_done();
    });
    if (!submitted) return submitted.error();
    plan_step_ = std::move(orders.plan_step);
    if (plan_step_) {
      Step& step =
          steps_.emplace_back(loop_, Step::Handlers{.on_running = std::bind_front(&OwnLead::release, this),
                                                    .on_failed = std::bind_front(&OwnLead::step_failed, this)});
      if (Result<void> started = step.start(plan_step_(orders.supervisor.assignment.behind())); !started)
        return started;
    }
    std::optional<protocol::JobInfo> job;
    if (!orders.is_daemons) job = describe(request_.placement, orders.supervisor.assignment);
    supervisor_.emplace(loop_, std::move(orders.supervisor),
                        OwnSupervisor::Handlers{.on_message = std::bind_front(&OwnLead::receive, this),
                                                .on_done = std::bind_front(&OwnLead::lead_ended, this)});
    if (job) server_.emplace(loop_, std::move(*job), std::bind_front(&OwnSupervisor::send, &*supervisor_));
    return {};
  }

  void receive(const protocol::FromSupervisor& message) {
    if (message.has_listening() && std::exchange(port_, message.listening()) == 0 && plan_step_)
      steps_.front().tell_port_of_lead(port_);
    if (message.has_grow() && plan_step_) grow(message.grow());
    if (!message.has_started()) return;
    has_started_ = true;
    if (server_) server_->note_start(message.mpi());
  }

  // The nodes of a spawn get a step of their own. The lead ignores the absence of one that has connected.
  void grow(const protocol::Tree& members) {
    const auto report_absence = [this, members](const Error& why) {
      for (const protocol::Tree::Node& member : members.nodes()) {
        protocol::ToSupervisor order;
        order.mutable_absent()->set_node(member.name());
        order.mutable_absent()->set_reason(why.message());
        supervisor_->send(order);
      }
    };
    Step::Plan plan = plan_step_(members);
    plan.orders.set_binding(static_cast<std::uint32_t>(Binding::none));
    plan.orders.clear_pinning();
    Step& step = steps_.emplace_back(loop_, Step::Handlers{.on_running = [] {}, .on_failed = report_absence});
    const Result<void> started = step.start(plan);
    started ? step.tell_port_of_lead(port_) : report_absence(started.error());
  }

  void release() {
    protocol::ToSupervisor order;
    order.mutable_release();
    supervisor_->send(order);
  }

  // Once the ranks run, the lead learns of a lost member by itself.
  void step_failed(const Error& why) {
    protocol::ToSupervisor order;
    order.mutable_cancel()->set_exit_status(protocol::exit_status::refused);
    order.mutable_cancel()->set_reason(why.message());
    if (!has_started_) supervisor_->send(order);
  }

  void lead_ended(const Result<std::string>& how) {
    how_it_ended_ = how;
    server_.reset();
    open_steps_ += static_cast<int>(steps_.size());
    for (Step& step : steps_) step.finish([this] { step_done(); });
    step_done();
  }

  void step_done() {
    if (--open_steps_ == 0) loop_.stop();
  }

  const JobRequest& request_;
  Loop loop_;
  std::unique_ptr<Submitter> submitter_;
  decltype(LeadOrders::plan_step) plan_step_;
  std::list<Step> steps_;
  std::uint32_t port_ = 0;
  std::optional<OwnSupervisor> supervisor_;
  std::optional<JobServer> server_;
  bool has_started_ = false;
  int open_steps_ = 2;  // the exchange with the lead, and the sweep
  Result<std::string> how_it_ended_ = std::string{};
};

}  // namespace

Result<protocol::JobResult> run_own_lead(const JobRequest& request, LeadOrders orders) {
  return OwnLead{request}.run(std::move(orders));
}

}  // namespace mpid
