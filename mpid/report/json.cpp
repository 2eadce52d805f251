// The profile as data. A rank is named by its index in "ranks".
#include <nlohmann/json.hpp>

#include "mpid/report/formats.hpp"

namespace mpid::report {
namespace {

using Json = nlohmann::ordered_json;

template <class Value>
Json by_rank(const std::map<RankIndex, Value>& values, const char* name) {
  Json list = Json::array();
  for (const auto& [rank, value] : values) list.push_back({{"rank", rank}, {name, value}});
  return list;
}

Json describe(const Site& site) {
  return {{"function", site.name.function},
          {"place", site.name.place},
          {"calls", site.calls},
          {"bytes", site.bytes},
          {"seconds", site.seconds},
          {"waiting_seconds", site.waiting},
          {"imbalance", site.imbalance()},
          {"slowest_rank", site.slowest().first},
          {"waiting_for", by_rank(site.waiting_for, "seconds")},
          {"sampled_calls", site.samples},
          {"last_arrivals", by_rank(site.last_arrivals, "calls")}};
}

Json describe(const Rank& rank) {
  return {{"world", rank.name.world},  {"rank", rank.name.rank},           {"node", rank.name.node},
          {"seconds", rank.times.run}, {"mpi_seconds", rank.times.in_mpi}, {"waiting_seconds", rank.times.waiting}};
}

Json describe(const SizeClass& size) { return {{"least_bytes", size.least_bytes}, {"calls", size.calls}}; }

Json describe(const Flow& flow) {
  return {{"from", flow.from},
          {"to", flow.to},
          {"transport", flow.transport},
          {"messages", flow.messages},
          {"bytes", flow.bytes}};
}

// One to a line, so that no tree is built of a million pairs.
template <class Item>
std::string list(const char* name, const std::vector<Item>& items) {
  std::string text = std::string{",\n\""} + name + "\":[";
  for (const Item& item : items) text += (&item == items.data() ? "\n" : ",\n") + describe(item).dump();
  return text + ']';
}

}  // namespace

std::string profile_as_json(const Profile& profile) {
  std::string text = Json{{"version", 1},
                          {"job", profile.job},
                          {"command", profile.command},
                          {"findings", profile.findings},
                          {"caveats", profile.caveats},
                          {"seconds", profile.longest_run},
                          {"imbalance", profile.imbalance()}}
                         .dump();
  text.pop_back();
  return text + list("ranks", profile.ranks) + list("sites", profile.sites) + list("sizes", profile.sizes) +
         list("traffic", profile.flows) + "}\n";
}

}  // namespace mpid::report
