#include <optional>

#include "mpictl/command.hpp"
#include "mpictl/display/json.hpp"
#include "mpictl/display/table.hpp"
#include "mpictl/follow.hpp"
#include "mpictl/options.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/event/connection.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {
namespace {

using protocol::Inspection;

constexpr int most_pids_unasked = 16;
constexpr std::chrono::seconds timeout{60};  // a lead answers within half of it, unless others have asked first

std::optional<Result<Inspection>> outcome_of(const std::string& frame) {
  protocol::ToClient message;
  if (!message.ParseFromString(frame)) return std::nullopt;
  if (message.has_inspection()) return message.inspection();
  if (message.has_lost()) return Error{message.lost()};
  if (message.has_result()) return Error{"it has ended; 'mpictl show' says how"};
  return std::nullopt;
}

Result<Inspection> ask_lead(Fd lead, const protocol::Inspect& wanted) {
  Loop loop;
  std::optional<Result<Inspection>> outcome;
  const std::unique_ptr<UnixConnection> connection = UnixConnection::adopt(loop, std::move(lead));
  connection->start({.on_frame =
                         [&](const std::string& frame) {
                           if (!outcome) outcome = outcome_of(frame);
                           if (outcome) loop.stop();
                         },
                     .on_closed =
                         [&](const Error&) {
                           if (!outcome) outcome = Error{"it has ended, or its supervisor has gone"};
                           loop.stop();
                         }},
                    protocol::max_job_frame_bytes);
  protocol::FromClient request;
  *request.mutable_inspect() = wanted;
  connection->send(request.SerializeAsString());
  Timer deadline{loop};
  deadline.start(timeout, [&] { loop.stop(); });
  loop.run();
  return outcome.value_or(make_error("its supervisor has not answered for {}", format_duration(timeout)));
}

std::string table_of_pids(const Inspection& inspection) {
  Table table{{"RANK", "NODE", "PID"}};
  for (const Inspection::Process& process : inspection.processes()) {
    table.push_back(
        {process.world() == 0 ? std::to_string(process.rank()) : fmt::format("{}.{}", process.world(), process.rank()),
         process.node(), process.pid()});
  }
  return format_table(table);
}

// The text is escaped again here: root may be inspecting a user's job, whose supervisor is not trusted.
std::string as_text(const Inspection& inspection, bool with_pids) {
  std::string text;
  const auto add_line = [&](std::string_view line) { text += printable(line) + '\n'; };
  for (const Inspection::Group& group : inspection.groups()) add_line(group.line());
  for (const std::string& gap : inspection.gaps()) add_line(gap);
  if (!inspection.deadlock().empty()) add_line("");
  for (const std::string_view line : split(inspection.deadlock(), "\n")) add_line(line);
  if (with_pids && !inspection.processes().empty()) text += '\n' + table_of_pids(inspection);
  for (const Inspection::Stack& stack : inspection.stacks()) {
    add_line("");
    add_line(stack.title() + ':');
    for (const std::string& frame : stack.frames()) add_line("  " + frame);
  }
  if (!inspection.events().empty()) text += "\nlatest events:\n";
  for (const std::string& event : inspection.events()) add_line("  " + event);
  return text;
}

template <class Values>
Json array_of(const Values& values) {
  Json array = Json::array();
  for (const auto& value : values) {
    if constexpr (std::is_integral_v<typename Values::value_type>) {
      array.push(Json::number(value));
    } else {
      array.push(value);
    }
  }
  return array;
}

Json text_or_null(const std::string& text) { return text.empty() ? Json{} : Json{text}; }

std::string as_json(const Inspection& inspection) {
  Json groups = Json::array();
  for (const Inspection::Group& group : inspection.groups()) {
    groups.push(Json::object()
                    .set("world", Json::number(group.world()))
                    .set("ranks", array_of(group.ranks()))
                    .set("nodes", array_of(group.nodes()))
                    .set("state", group.state())
                    .set("call", text_or_null(group.call()))
                    .set("place", text_or_null(group.call_site()))
                    .set("description", group.line()));
  }
  Json stacks = Json::array();
  for (const Inspection::Stack& stack : inspection.stacks()) {
    stacks.push(Json::object()
                    .set("world", Json::number(stack.world()))
                    .set("ranks", array_of(stack.ranks()))
                    .set("frames", array_of(stack.frames())));
  }
  Json processes = Json::array();
  for (const Inspection::Process& process : inspection.processes()) {
    processes.push(Json::object()
                       .set("world", Json::number(process.world()))
                       .set("rank", Json::number(process.rank()))
                       .set("node", process.node())
                       .set("pid", Json::number(process.pid())));
  }
  return Json::object()
      .set("groups", groups)
      .set("processes", processes)
      .set("deadlock", text_or_null(inspection.deadlock()))
      .set("stacks", stacks)
      .set("events", array_of(inspection.events()))
      .set("gaps", array_of(inspection.gaps()))
      .text();
}

Result<int> run(Arguments arguments) {
  std::string job;
  bool stacks = false;
  bool pids = false;
  std::optional<std::string> events_of;
  bool json = false;
  Options options{"mpictl inspect JOB [--stacks] [--pids] [--events RANK] [--json]",
                  "Shows what each rank of a running job is doing, and whom it waits for.",
                  "The job goes on. Ranks in the same state share a line."};
  options.positional("JOB", job, "Its id, as mpictl jobs shows it");
  options.flag("--stacks", stacks, "also the stacks of all ranks, merged");
  options.flag("--pids", pids, "also the node and pid of each rank, even if there are more than 16");
  options.value("--events", "RANK", events_of, "also the latest frames and connections of a rank that waits");
  options.flag("--json", json, "for scripts");
  if (const Result<void> parsed = options.parse(arguments); !parsed) return parsed.error();
  protocol::Inspect wanted;
  wanted.set_stacks(stacks);
  if (events_of) {
    const Result<std::uint64_t> rank = parse_number(*events_of, 0, INT32_MAX);
    if (!rank) return rank.error().context("--events");
    wanted.set_events_of_rank(static_cast<std::uint32_t>(*rank));
  }
  protocol::Attach attach;
  attach.set_job(job);
  attach.set_to_inspect(true);
  Result<Fd> lead = reach_lead(attach);
  if (!lead) return lead.error();
  const Result<Inspection> inspection = ask_lead(std::move(*lead), wanted);
  if (!inspection) return make_error("job {}: {}", printable(job), printable(inspection.error().message()));
  return print_and_succeed(json ? as_json(*inspection)
                                : as_text(*inspection, pids || inspection->processes_size() <= most_pids_unasked));
}

const Command inspect{"inspect", "Show what a running job's ranks wait for", run};

}  // namespace
}  // namespace mpid
