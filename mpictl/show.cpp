#include <algorithm>
#include <ctime>
#include <map>

#include "mpictl/daemon_client.hpp"
#include "mpictl/display/job_facts.hpp"
#include "mpictl/display/mpi_facts.hpp"
#include "mpictl/display/view.hpp"
#include "mpictl/options.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

using UsageByNode = std::map<std::string, const protocol::NodeUsage*>;

UsageByNode usage_by_node(const protocol::JobInfo& job) {
  UsageByNode usage;
  for (const protocol::NodeUsage& each : job.result().usage()) usage[each.node()] = &each;
  return usage;
}

double cpu_seconds(const protocol::NodeUsage& usage) { return static_cast<double>(usage.cpu_time_us()) / 1e6; }

std::string local_time(std::uint64_t time_ms) {
  const auto seconds = static_cast<std::time_t>(time_ms / 1000);
  std::tm parts{};
  char text[64] = "";
  std::strftime(text, sizeof text, "%F %T %Z", ::localtime_r(&seconds, &parts));
  return text;
}

const char* library_of(const protocol::MpiUsed& mpi) { return mpi.linked() ? "linked" : "mpid"; }

Table summary(const protocol::JobInfo& job) {
  Table table{{"Job", job.id()}};
  if (!job.name().empty()) table.push_back({"Name", job.name()});
  table.push_back({"Command", job.command()});
  if (!job.directory().empty()) table.push_back({"Directory", job.directory()});
  if (!job.output().empty())
    table.push_back({"Output", output_of(job) + (job.lead_node().empty() ? "" : " on " + job.lead_node())});
  table.push_back({"User", user_name(job)});
  table.push_back({"State", state_cell(job)});
  if (job.has_array())
    table.push_back({"Array", fmt::format("{}, {} running", progress_of(job.array()), job.array().running())});
  if (job.ended_ms() != 0) table.push_back({"Exit status", job.result().exit_status()});
  const std::string reason = reason_of(job);
  const char* label = "Reason";
  for (const std::string_view line : split(reason, "\n")) table.push_back({std::exchange(label, ""), line});
  label = "Losses";
  for (const std::string& loss : job.result().losses()) table.push_back({std::exchange(label, ""), loss});
  table.push_back({"Ranks", fmt::format("{}{}", job.ranks(), job.dedicated() ? ", on dedicated cores" : "")});
  if (job.gpus_per_rank() > 0)
    table.push_back({"GPUs", fmt::format("{} per rank{}", job.gpus_per_rank(), job.dedicated() ? ", dedicated" : "")});
  if (job.has_mpi()) table.push_back({"MPI", fmt::format("{}: {}", library_of(job.mpi()), job.mpi().reason())});
  if (job.timeout_ms() != 0) table.push_back({"Timeout", format_duration(std::chrono::milliseconds{job.timeout_ms()})});
  if (job.memory_bytes() != 0) table.push_back({"Memory limit", format_size(job.memory_bytes()) + " per node"});
  if (job.submitted_ms() != 0)
    table.push_back({"Submitted", local_time(job.submitted_ms()) + " on " + job.submit_node()});
  if (job.started_ms() != 0) table.push_back({"Started", local_time(job.started_ms())});
  if (job.ended_ms() != 0) table.push_back({"Ended", local_time(job.ended_ms())});
  table.push_back({"Time", run_time(job)});
  if (const std::optional<MpiFacts> mpi = MpiFacts::of(job)) mpi->add_rows(table);
  return table;
}

std::string as_text(const protocol::JobInfo& job) {
  UsageByNode usage = usage_by_node(job);
  Table nodes{{"NODE", "RANKS", "CPU TIME", "PEAK MEMORY"}};
  for (const protocol::JobNode& node : job.nodes()) {
    const protocol::NodeUsage* used = usage[node.name()];
    nodes.push_back({node.name(), node.ranks(), used ? fmt::format("{:.2f} s", cpu_seconds(*used)) : "-",
                     used && used->peak_memory_bytes() > 0 ? format_rounded_size(used->peak_memory_bytes()) : "-"});
  }
  return format_table(summary(job)) + (job.nodes().empty() ? "" : '\n' + format_table(nodes));
}

std::string as_json(const protocol::JobInfo& job) {
  UsageByNode usage = usage_by_node(job);
  Json nodes = Json::array();
  for (const protocol::JobNode& node : job.nodes()) {
    const protocol::NodeUsage* used = usage[node.name()];
    const bool has_peak = used != nullptr && used->peak_memory_bytes() > 0;
    nodes.push(Json::object()
                   .set("node", node.name())
                   .set("ranks", Json::number(node.ranks()))
                   .set("cpu_seconds", used ? Json::real(cpu_seconds(*used)) : Json{})
                   .set("peak_memory_bytes", has_peak ? Json::number(used->peak_memory_bytes()) : Json{}));
  }
  const std::optional<MpiFacts> mpi = MpiFacts::of(job);
  Json losses = Json::array();
  for (const std::string& loss : job.result().losses()) losses.push(Json{loss});
  return job_json(job)
      .set("timeout_seconds", job.timeout_ms() != 0 ? Json::real(static_cast<double>(job.timeout_ms()) / 1e3) : Json{})
      .set("memory_limit_bytes", job.memory_bytes() != 0 ? Json::number(job.memory_bytes()) : Json{})
      .set("gpus_per_rank", Json::number(job.gpus_per_rank()))
      .set("mpi", job.has_mpi() ? Json{library_of(job.mpi())} : Json{})
      .set("mpi_reason", job.has_mpi() ? Json{job.mpi().reason()} : Json{})
      .set("losses", losses)
      .set("usage", nodes)
      .set("mpi_usage", mpi ? mpi->json() : Json{})
      .text();
}

Result<int> run(Arguments arguments) {
  protocol::Request request;
  bool json = false;
  Options options{"mpictl show JOB [--json]",
                  "Shows a job's state, why it ended, where its time went, and what it used on each node."};
  options.positional("JOB", *request.mutable_show_job(), "the job's id");
  options.flag("--json", json, "for scripts");
  if (Result<void> parsed = options.parse(arguments); !parsed) return parsed.error();
  return show_view([&]() -> Result<std::string> {
    const Result<protocol::Reply> reply = ask_daemon(request);
    if (!reply) return reply.error();
    if (reply->jobs().jobs().empty()) return Error{"mpid's answer holds no job"};
    return json ? as_json(reply->jobs().jobs(0)) : as_text(reply->jobs().jobs(0));
  });
}

const Command show{"show", "Show one job in detail", run};

}  // namespace
}  // namespace mpid
