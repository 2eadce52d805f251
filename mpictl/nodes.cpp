#include <algorithm>

#include "mpictl/daemon_client.hpp"
#include "mpictl/display/json.hpp"
#include "mpictl/display/table.hpp"
#include "mpictl/display/view.hpp"
#include "mpictl/options.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

using protocol::NodeInfo;

std::string state_name(const NodeInfo& node) {
  return NodeInfo::State_IsValid(node.state()) ? lowercase(NodeInfo::State_Name(node.state())) : "unknown";
}

std::string as_json(const protocol::NodeList& list) {
  Json nodes = Json::array();
  for (const NodeInfo& node : list.nodes()) {
    nodes.push(Json::object()
                   .set("name", node.name())
                   .set("state", state_name(node))
                   .set("slots", Json::number(node.slots()))
                   .set("used_slots", Json::number(node.used_slots()))
                   .set("waiting_slots", Json::number(node.waiting_slots()))
                   .set("gpus", Json::number(node.gpus()))
                   .set("used_gpus", Json::number(node.used_gpus()))
                   .set("waiting_gpus", Json::number(node.waiting_gpus()))
                   .set("version", node.version())
                   .set("reason", node.reason()));
  }
  return nodes.text();
}

std::string as_table(const protocol::NodeList& list) {
  Table table{{"NODE", "STATE", "SLOTS", "USED", "WAITING", "VERSION", "REASON"}};
  constexpr std::ptrdiff_t before_version = 5;
  const bool has_gpus = std::ranges::any_of(list.nodes(), [](const NodeInfo& node) { return node.gpus() > 0; });
  if (has_gpus) table.back().insert(table.back().begin() + before_version, "GPUS");
  for (const NodeInfo& node : list.nodes()) {
    const Colour colour = node.state() == NodeInfo::UP     ? Colour::green
                          : node.state() == NodeInfo::DOWN ? Colour::red
                                                           : Colour::yellow;
    const bool known = !node.version().empty();
    table.push_back({node.name(), Cell{state_name(node), colour}, known ? Cell{node.slots()} : Cell{"-"},
                     known ? Cell{node.used_slots()} : Cell{"-"}, known ? Cell{node.waiting_slots()} : Cell{"-"},
                     known ? node.version() : "-", node.reason()});
    if (!has_gpus) continue;
    table.back().insert(table.back().begin() + before_version,
                        node.gpus() > 0 ? fmt::format("{}/{}", node.used_gpus(), node.gpus()) : "-");
  }
  return format_table(table);
}

Result<int> run(Arguments arguments) {
  bool json = false;
  bool watch = false;
  Options options{"mpictl nodes [--json] [--watch]", "Lists the nodes, as this one sees them."};
  options.flag("--json", json, "for scripts");
  options.flag("--watch", watch, "refresh each second");
  if (Result<void> parsed = options.parse(arguments); !parsed) return parsed.error();
  const auto view = [json]() -> Result<std::string> {
    protocol::Request request;
    request.set_list_nodes(true);
    const Result<protocol::Reply> reply = ask_daemon(request);
    if (!reply) return reply.error();
    return json ? as_json(reply->nodes()) : as_table(reply->nodes());
  };
  return show_view(view, watch);
}

const Command nodes{"nodes", "List the nodes and their state", run};

}  // namespace
}  // namespace mpid
