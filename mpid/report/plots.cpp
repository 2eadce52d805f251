#include "mpid/report/plots.hpp"

#include <algorithm>
#include <cmath>

#include "mpid/report/wording.hpp"

namespace mpid::report {
namespace {

constexpr double left = 64;  // the room for labels
constexpr double top = 10;
constexpr double below = 40;

struct Box {
  double x;
  double y;
  double width;
  double height;
};

// Draws in a frame whose origin is its upper left corner.
class Plot {
 public:
  Plot(double width, double height) : width(width), height(height) {}

  void add_box(const Box& box, std::string_view kind, const std::string& title, double opacity = 1) {
    body_ += fmt::format(
        R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill-opacity="{:.2f}"><title>{}</title></rect>)",
        kind, box.x, box.y, box.width, box.height, opacity, escaped(title));
  }
  void label_x(double x, const std::string& text) { add_text(x, height + 16, "middle", text); }
  void label_y(double y, const std::string& text) { add_text(-8, y + 4, "end", text); }
  void add_level(double y, const std::string& text) {
    body_ += fmt::format(R"(<path d="M0 {:.1f}h{}"/>)", y, width);
    label_y(y, text);
  }

  std::string finish(const std::string& axis) {
    add_text(width / 2, height + 34, "middle", axis);
    return fmt::format(R"(<svg role="img" viewBox="{} {} {} {}">{}</svg>)", -left, -top, left + width + 20,
                       top + height + below, body_);
  }

  const double width;
  const double height;

 private:
  void add_text(double x, double y, std::string_view anchor, const std::string& text) {
    body_ += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor, escaped(text));
  }

  std::string body_;
};

// Consecutive ranks, in at most `most` groups.
struct Groups {
  Groups(const Profile& profile, std::size_t most)
      : ranks(profile.ranks), size((ranks.size() + most - 1) / most), count((ranks.size() + size - 1) / size) {}

  std::span<const Rank> members(std::size_t group) const {
    return ranks.subspan(group * size, std::min(size, ranks.size() - (group * size)));
  }
  std::string name(std::size_t group) const {
    const std::span<const Rank> all = members(group);
    return all.size() == 1 ? all[0].name.text()
                           : fmt::format("{} to {}", all.front().name.text(), all.back().name.text());
  }
  // Empty for most, if there are many.
  std::string tick(std::size_t group) const {
    const RankName& first = members(group)[0].name;
    if (group % ((count + 7) / 8) != 0 && count > 16) return {};
    return first.world == 0 ? std::to_string(first.rank) : fmt::format("{}:{}", first.world, first.rank);
  }

  std::span<const Rank> ranks;
  std::size_t size;
  std::size_t count;
};

void add_column(Plot& plot, const Groups& groups, std::size_t group, double longest) {
  const std::span<const Rank> members = groups.members(group);
  const double step = plot.width / static_cast<double>(groups.count);
  const double x = step * (static_cast<double>(group) + 0.08);
  const auto mean = [&](const auto& time_of) {
    double sum = 0;
    for (const Rank& rank : members) sum += time_of(rank.times);
    return sum / static_cast<double>(members.size());
  };
  double y = plot.height;
  const auto stack = [&](const char* kind, const char* words, double seconds) {
    const double height = plot.height * seconds / longest;
    y -= height;
    plot.add_box({x, y, step * 0.84, height}, kind,
                 fmt::format("{}: {} {}", groups.name(group), duration(seconds), words));
  };
  stack("outside", "outside MPI", mean([](const Times& times) { return times.outside(); }));
  stack("working", "working in MPI", mean([](const Times& times) { return times.in_mpi - times.waiting; }));
  stack("waiting", "waiting in MPI", mean([](const Times& times) { return times.waiting; }));
  plot.label_x(x + (step * 0.42), groups.tick(group));
  if (groups.size == 1) return;
  const Rank& busiest = *std::ranges::max_element(members, {}, [](const Rank& rank) { return rank.times.outside(); });
  plot.add_box({x, (plot.height * (1 - busiest.times.outside() / longest)) - 1.5, step * 0.84, 3}, "busiest",
               fmt::format("{}: {} outside MPI", busiest.name.text(), duration(busiest.times.outside())));
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const bool is_markup = std::string_view{"<>&\"'"}.find(letter) != std::string_view::npos;
    result += is_markup ? fmt::format("&#{};", static_cast<int>(letter)) : std::string{letter};
  }
  return result;
}

std::string plot_ranks(const Profile& profile) {
  Plot plot{940, 180};
  const Groups groups{profile, 128};
  const double longest =
      std::max(std::ranges::max(profile.ranks, {}, [](const Rank& rank) { return rank.times.run; }).times.run, 1e-9);
  for (const double share : {0.0, 0.5, 1.0})
    plot.add_level(plot.height * (1 - share), share == 0 ? "0" : duration(longest * share));
  for (std::size_t group = 0; group < groups.count; ++group) add_column(plot, groups, group, longest);
  return plot.finish(
      groups.size == 1
          ? "rank"
          : fmt::format("rank: each column is the mean of {}, and its dark line the busiest of them", groups.size));
}

std::string plot_sizes(const Profile& profile) {
  Plot plot{400, 300};
  const std::uint64_t most = std::ranges::max_element(profile.sizes, {}, &SizeClass::calls)->calls;
  plot.add_level(0, std::to_string(most));
  plot.add_level(plot.height, "0");
  const double step = plot.width / static_cast<double>(std::max<std::size_t>(profile.sizes.size(), 4));
  for (std::size_t index = 0; index < profile.sizes.size(); ++index) {
    const auto [least_bytes, calls] = profile.sizes[index];
    const double height =
        calls == 0 ? 0 : std::max(plot.height * static_cast<double>(calls) / static_cast<double>(most), 1.0);
    const double x = step * static_cast<double>(index);
    plot.add_box({x + (step * 0.08), plot.height - height, step * 0.84, height}, "outside",
                 fmt::format("{} from {}", counted(calls, "call"), format_size(least_bytes)));
    if (index % ((profile.sizes.size() + 6) / 7) == 0) plot.label_x(x + (step / 2), format_size(least_bytes));
  }
  return plot.finish("calls by size: a column goes up to twice its label");
}

// A cell has the colour of the transport that has most of its bytes.
std::string plot_traffic(const Profile& profile) {
  Plot plot{300, 300};
  const Groups groups{profile, 64};
  std::map<std::pair<std::size_t, std::size_t>, std::map<std::string, std::uint64_t>> cells;
  std::uint64_t most = 1;
  for (const Flow& flow : profile.flows)
    most = std::max(most, cells[{flow.from / groups.size, flow.to / groups.size}][flow.transport] += flow.bytes);
  const double step = plot.width / static_cast<double>(groups.count);
  plot.add_box({0, 0, plot.width, plot.height}, "empty", "no messages");
  for (const auto& [cell, bytes_by_transport] : cells) {
    std::string title = fmt::format("from {}\nto {}", groups.name(cell.first), groups.name(cell.second));
    for (const auto& [transport, bytes] : bytes_by_transport)
      title += fmt::format("\n{} by {}", format_rounded_size(bytes), transport);
    const auto& [transport, bytes] =
        *std::ranges::max_element(bytes_by_transport, {}, [](const auto& each) { return each.second; });
    plot.add_box({step * static_cast<double>(cell.second), step * static_cast<double>(cell.first), step, step},
                 transport, title, 0.2 + (0.8 * std::sqrt(static_cast<double>(bytes) / static_cast<double>(most))));
  }
  for (std::size_t group = 0; group < groups.count; ++group) {
    plot.label_x(step * (static_cast<double>(group) + 0.5), groups.tick(group));
    plot.label_y(step * (static_cast<double>(group) + 0.5), groups.tick(group));
  }
  return plot.finish("from the rank of a row to that of a column");
}

}  // namespace mpid::report
