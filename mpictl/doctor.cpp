#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "mpictl/daemon_client.hpp"
#include "mpictl/display/json.hpp"
#include "mpictl/display/table.hpp"
#include "mpictl/options.hpp"
#include "mpid/base/file.hpp"
#include "mpid/base/text.hpp"
#include "mpid/config/configuration.hpp"
#include "mpid/config/hosts.hpp"
#include "mpid/event/blocking_io.hpp"
#include "mpid/launch/supervisor_process.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_complaint_bytes = 1 << 20;

void add_finding(protocol::Checkup& checkup, const char* check, const std::string& problem, const char* cure) {
  protocol::Finding& finding = *checkup.add_findings();
  finding.set_node(checkup.nodes_to_try_size() == 1 ? checkup.nodes_to_try(0) : "all");
  finding.set_check(check);
  finding.set_problem(problem);
  finding.set_cure(cure);
}

// Runs this program again, and fails with what it printed.
Result<void> run_mpictl(std::vector<std::string> words, const std::string& input) {
  const Fd in{::memfd_create("input", MFD_CLOEXEC)};
  const Fd out{::memfd_create("output", MFD_CLOEXEC)};
  if (!in || !out) return errno_error("memfd_create");
  if (Result<void> written = write_blocking(in.get(), input); !written) return written;
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  (void)::signal(SIGCHLD, SIG_DFL);  // if it were ignored, the kernel would discard the exit status
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, in.get(), STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, out.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, out.get(), STDERR_FILENO);
  pid_t child = 0;
  errno = ::posix_spawn(&child, "/proc/self/exe", &actions, nullptr, arguments.data(), environ);
  const Result<void> spawned = errno == 0 ? Result<void>{} : errno_error("run mpictl");
  ::posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  if (!spawned || (::waitpid(child, &status, 0) == child && status == 0)) return spawned;
  const Result<std::string> complaint = read_file(fmt::format("/proc/self/fd/{}", out.get()), max_complaint_bytes);
  return complaint ? Error{std::string{trimmed(*complaint)}} : complaint.error();
}

std::string counted(std::size_t count, const char* thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

Result<void> exchange(std::vector<std::string> nodes, const std::vector<std::string>& options) {
  std::sort(nodes.begin(), nodes.end());
  std::vector<std::string> words{
      "mpictl",    "submit", "--hostfile", "/dev/stdin", "--per-node", nodes.size() == 1 ? "2" : "1",
      "--stdin",   "none",   "--chdir",    "/",          "--bind",     "none",
      "--timeout", "2min",   "--name",     "doctor"};
  words.insert(words.end(), options.begin(), options.end());
  words.push_back(supervisor_program().substr(0, supervisor_program().rfind('/')) + "/mpid-exchange");
  return run_mpictl(std::move(words), join(nodes, "\n"));
}

// In the order in which this node's jobs try them.
std::string fabrics() {
  const Result<Configuration> configuration = load_configuration();
  const auto& transports = configuration ? configuration->settings.job.transports : std::vector<TransportKind>{};
  const bool prefers_ofi =
      std::ranges::find(transports, TransportKind::ofi) < std::ranges::find(transports, TransportKind::verbs);
  return prefers_ofi ? "ofi,verbs" : "verbs,ofi";
}

// Runs a job with RDMA forced, since an ordinary job would fall back on TCP. Returns text to add to the line of
// try_job().
std::string try_rdma(protocol::Checkup& checkup) {
  const auto& nodes = checkup.rdma_nodes();
  if (nodes.empty()) return {};
  const Result<void> ran = exchange({nodes.begin(), nodes.end()}, {"--set", "transports=" + fabrics()});
  if (ran) return fmt::format(", and over RDMA on {}", nodes.size());
  add_finding(checkup, "rdma", ran.error().message(),
              "follow that message; if a link failed, check the fabric with ibv_rc_pingpong or fi_pingpong, or choose "
              "another path with the settings verbs_devices, verbs_gid_index, verbs_mtu and ofi_provider");
  return ", but not over RDMA";
}

// Returns a line that says what was tried.
std::string try_job(protocol::Checkup& checkup) {
  const auto& nodes = checkup.nodes_to_try();
  if (nodes.empty()) return "No MPI job was tried, because no node would start one at once";
  const Result<void> ran = exchange({nodes.begin(), nodes.end()}, {});
  if (ran)
    return fmt::format("An MPI job exchanged messages on {}{}", counted(nodes.size(), "node"), try_rdma(checkup));
  add_finding(checkup, "exchange", ran.error().message(),
              "cure the other findings first; mpid must be installed at the same path on all nodes");
  return "An MPI job failed";
}

// A daemon that does not answer is reported as a finding, not as an error.
protocol::Checkup examine_cluster() {
  protocol::Request request;
  request.set_doctor(true);
  const Result<Fd> daemon = find_daemon();
  const Result<protocol::Reply> reply = !daemon   ? daemon.error()
                                        : *daemon ? ask_daemon(*daemon, request)
                                                  : protocol::Reply{};
  protocol::Checkup checkup = reply ? reply->checkup() : protocol::Checkup{};
  if (!reply || !*daemon) checkup.add_nodes_to_try(machine_name());
  if (!reply) {
    add_finding(checkup, "daemon", reply.error().message(), "see 'systemctl status mpid' and 'mpid --check-config'");
    checkup.clear_nodes_to_try();
  }
  return checkup;
}

std::string as_json(const protocol::Checkup& checkup) {
  Json findings = Json::array();
  for (const protocol::Finding& finding : checkup.findings()) {
    findings.push(Json::object()
                      .set("node", finding.node())
                      .set("check", finding.check())
                      .set("problem", finding.problem())
                      .set("cure", finding.cure()));
  }
  return findings.text();
}

std::string as_text(const protocol::Checkup& checkup, const std::string& trial) {
  Table table;
  for (const protocol::Finding& finding : checkup.findings()) {
    table.push_back({finding.node(), Cell{finding.check(), Colour::red}, finding.problem()});
    table.push_back({"", "cure", finding.cure()});
  }
  const std::string left_out = checkup.why_no_job().empty()
                                   ? ""
                                   : fmt::format("The job had to leave out {}.\n", printable(checkup.why_no_job()));
  return format_table(table) + fmt::format("{}{}{}. {}{}.\n", table.empty() ? "" : "\n", left_out, trial,
                                           table.empty() ? "No finding" : counted(checkup.findings_size(), "finding"),
                                           checkup.nodes() == 0 ? "" : " on " + counted(checkup.nodes(), "node"));
}

Result<int> run(Arguments arguments) {
  bool json = false;
  Options options{"mpictl doctor [--json]",
                  "Checks every node, runs a small MPI job on them, and prints a cure for each finding.",
                  "The exit status is 1 if there is a finding."};
  options.flag("--json", json, "an array of the findings");
  if (Result<void> parsed = options.parse(arguments); !parsed) return parsed.error();

  protocol::Checkup checkup = examine_cluster();
  auto& findings = *checkup.mutable_findings();
  std::stable_sort(findings.pointer_begin(), findings.pointer_end(),
                   [](const auto* a, const auto* b) { return a->node() < b->node(); });
  const std::string trial = try_job(checkup);
  if (Result<void> printed = print_output(json ? as_json(checkup) : as_text(checkup, trial)); !printed) {
    return printed.error();
  }
  return findings.empty() ? 0 : 1;
}

const Command doctor{"doctor", "Check the cluster, and say how to cure what is wrong", run};

}  // namespace
}  // namespace mpid
