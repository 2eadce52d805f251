#include "mpictl/slurm/step.hpp"

#include <algorithm>
#include <csignal>
#include <utility>

#include "mpictl/slurm/environment.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

constexpr std::chrono::seconds time_to_exit{3};

ExecList srun_for(const Step::Part& part, const Step::Plan& plan) {
  std::vector<std::string> options{fmt::format("--nodes={}", part.nodes),
                                   fmt::format("--ntasks={}", part.nodes),
                                   "--ntasks-per-node=1",
                                   "--nodelist=" + part.node_list,
                                   "--job-name=" + plan.name,
                                   "--input=all",
                                   "--kill-on-bad-exit=0",
                                   "--wait=0"};
  if (plan.outlives_losses) options.emplace_back("--no-kill");
  if (!part.resources.empty()) options.push_back("--gres=" + part.resources);
  if (!part.resources.empty() && !part.others.empty()) options.push_back("--exclude=" + part.others);
  return srun_of_mpictl(std::move(options), {{member_command}});
}

}  // namespace

Result<void> Step::start(const Plan& plan) {
  grace_ = plan.grace;
  SplitEnvironment variables = split_own_environment();
  const ExecList environment{std::move(variables.for_srun)};
  for (const Part& part : plan.parts) {
    Srun& srun = sruns_.emplace_back(loop_, Srun::Handlers{.on_line = std::bind_front(&Step::take_line, this),
                                                           .on_exit = std::bind_front(&Step::srun_ended, this)});
    if (Result<void> started = srun.start(srun_for(part, plan), environment); !started) return started;
  }
  protocol::StepOrders orders = plan.orders;
  orders.mutable_environment()->Add(variables.withheld.begin(), variables.withheld.end());
  send(orders);
  return {};
}

void Step::tell_port_of_lead(std::uint32_t port) {
  protocol::Whereabouts lead;
  lead.set_port(port);
  send(lead);
}

void Step::send(const google::protobuf::MessageLite& message) {
  for (Srun& srun : sruns_) srun.send(message.SerializeAsString());
}

// Other lines are those of a site's task prolog.
void Step::take_line(std::string_view line) {
  constexpr std::string_view failed = "failed ";
  if (line.starts_with(failed)) return handlers_.on_failed(Error{printable(line.substr(failed.size()))});
  if (line == "up" && !std::exchange(is_running_, true)) return handlers_.on_running();
  const std::vector<std::string_view> words = split(line, " ");
  if (words.size() != 4 || words[0] != "at") return;
  const Result<std::uint64_t> number = parse_number(words[1], 0, UINT32_MAX);
  const Result<std::uint64_t> port = parse_number(words[3], 1, UINT16_MAX);
  if (!number || !port) return;
  protocol::Whereabouts member;
  member.set_number(static_cast<std::uint32_t>(*number));
  member.set_address(std::string{words[2]});
  member.set_port(static_cast<std::uint32_t>(*port));
  send(member);
}

// On SIGTERM srun has Slurm kill its step.
void Step::finish(Callback done) {
  for (Srun& srun : sruns_) srun.close_input();
  if (std::ranges::none_of(sruns_, &Srun::is_running)) return done();
  done_ = std::move(done);
  deadline_.start(is_running_ ? grace_ + time_to_exit : std::chrono::seconds{0}, [this] {
    signal(SIGTERM);
    deadline_.start(time_to_exit, [this] { signal(SIGKILL); });
  });
}

void Step::signal(int number) const {
  for (const Srun& srun : sruns_) srun.signal(number);
}

void Step::srun_ended(int status) {
  if (!done_) return handlers_.on_failed(make_error("srun ended with status {} before the job had started", status));
  if (std::ranges::none_of(sruns_, &Srun::is_running)) done_();
}

}  // namespace mpid
