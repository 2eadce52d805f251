// The timeline, in the Trace Event format. A rank is a process there, and a message a flow from call to call.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "mpid/report/formats.hpp"
#include "mpid/report/wording.hpp"

namespace mpid::report {
namespace {

using recording::Event;

std::string quoted(const std::string& text) { return nlohmann::json(text).dump(); }

// An instant inside a call.
struct Point {
  RankIndex rank;
  std::uint16_t thread;
  std::int64_t at_ns;
};

// The messages with one envelope. They are received in the order in which they were sent.
struct Channel {
  std::vector<Point> sends;
  std::vector<Point> receipts;
};

class TraceWriter {
 public:
  TraceWriter(const Job& job, std::ostream& out) : out_(out) {
    for (const SiteName& site : job.sites) sites_.push_back({quoted(site.function), quoted(site.place)});
    for (const Program& program : job.programs)
      start_ns_ = std::min(start_ns_, program.on_lead_clock(program.summary.began_ns));
  }

  void add_rank(RankIndex index, const RankName& name) {
    write(R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":{}}}}})", index,
          quoted(name.text() + " on " + name.node));
    write(R"({{"ph":"M","name":"process_sort_index","pid":{0},"args":{{"sort_index":{0}}}}})", index);
  }

  void add_program(const Program& program) {
    auto messages = program.events.begin();
    for (auto event = messages; event != program.events.end(); ++event) {
      if (event->kind != Event::Kind::call) continue;
      const Point start = add_call(program, *event);
      for (; messages != event; ++messages) {
        Channel& channel = channels_[messages->value];
        if (messages->kind == Event::Kind::send) channel.sends.push_back(start);
        if (messages->kind == Event::Kind::receipt)
          channel.receipts.push_back(
              {start.rank, start.thread, start.at_ns + std::max<std::int64_t>(event->took_ns - 1, 0)});
      }
      ++messages;
    }
    if (const recording::Summary& summary = program.summary; summary.is_in_call)
      add_call(
          program,
          {.site = summary.open_site, .at_ns = summary.latest_ns, .took_ns = program.ended_ns - summary.latest_ns});
  }

  void add_messages() {
    constexpr const char* flow =
        R"({{"ph":{},"name":"message","cat":"message","id":{},"pid":{},"tid":{},"ts":{:.3f}}})";
    std::uint64_t id = 0;
    for (const auto& [envelope, channel] : channels_) {
      for (std::size_t index = 0; index < std::min(channel.sends.size(), channel.receipts.size()); ++index, ++id) {
        const Point& from = channel.sends[index];
        const Point& to = channel.receipts[index];
        write(flow, R"("s")", id, from.rank, from.thread, microseconds(from.at_ns));
        write(flow, R"("f","bp":"e")", id, to.rank, to.thread, microseconds(to.at_ns));
      }
    }
  }

 private:
  static double microseconds(std::int64_t ns) { return static_cast<double>(ns) / 1000; }

  Point add_call(const Program& program, const Event& call) {
    const Point start{program.rank, call.thread, program.on_lead_clock(call.at_ns) - start_ns_};
    const SiteName& site = sites_[program.site_of(call.site)];
    write(
        R"({{"ph":"X","name":{},"cat":"MPI","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},"args":{{"place":{},"bytes":{}{}}}}})",
        site.function, start.rank, start.thread, microseconds(start.at_ns), microseconds(call.took_ns), site.place,
        call.bytes, call.value > 1 ? fmt::format(R"(,"calls":{})", call.value) : "");
    return start;
  }

  template <class... Args>
  void write(fmt::format_string<Args...> format, Args&&... args) {
    out_ << std::exchange(separator_, ",\n") << fmt::format(format, std::forward<Args>(args)...);
  }

  std::ostream& out_;
  const char* separator_ = "\n";
  std::vector<SiteName> sites_;  // as JSON
  std::int64_t start_ns_ = INT64_MAX;
  std::unordered_map<std::uint64_t, Channel> channels_;
};

}  // namespace

void write_trace(const Job& job, std::ostream& out) {
  out << R"({"displayTimeUnit":"ns","traceEvents":[)";
  TraceWriter writer{job, out};
  for (RankIndex index = 0; index < job.ranks.size(); ++index) writer.add_rank(index, job.ranks[index]);
  for (const Program& program : job.programs) writer.add_program(program);
  writer.add_messages();
  out << "\n]}\n";
}

std::string describe_cut(const Job& job) {
  const auto is_cut = [](const Program& program) { return program.summary.trace_is_cut; };
  const auto first = std::ranges::find_if(job.programs, is_cut);
  if (first == job.programs.end()) return {};
  return fmt::format("--trace: only the first {} events of each rank were kept, and {} had more", first->events.size(),
                     counted(std::ranges::count_if(job.programs, is_cut), "rank"));
}

}  // namespace mpid::report
