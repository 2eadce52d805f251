// Host lists, hostfiles and the nodes setting.
#include "mpid/base/host_names.hpp"
#include "mpid/config/hosts.hpp"
#include "mpid/config/text_file.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace mpid {
namespace {

void try_hosts(const Result<std::vector<HostEntry>>& hosts) {
  if (!accepted(hosts)) return;
  expect(!hosts->empty() && hosts->size() <= max_host_mentions, "a list of hosts is within its limits");
  static const NodeSettings node{.name = "n1", .nodes = *parse_node_entries("n[1-4],w.1.test=10.0.0.9")};
  accepted(resolve_hosts(*hosts, node, {{"gpu", {{"n2", 2}, {"n3"}}}}));
}

}  // namespace

std::vector<std::string> examples() {
  return {"n1,n2:4,n[03-08,11],@gpu", "r[1-2]n[1-4] localhost", "login=10.0.0.9:7117,n5=[fd00::5],n[6-7]=10.0.0.[6-7]",
          "\xef\xbb\xbf# all\r\nn1 slots=4 max_slots=8\r\nn2:2\nn3\nn3\n"};
}

void try_input(std::string_view input) {
  try_hosts(parse_host_list(input));
  try_hosts(parse_hostfile(plain_text(input), "hosts"));
  const Result<std::vector<NodeEntry>> nodes = parse_node_entries(input);
  if (!accepted(nodes) || nodes->empty()) return;
  const std::string text = format_node_entry(nodes->back());
  const Result<std::vector<NodeEntry>> again = parse_node_entries(text);
  expect(again && again->size() == 1 && format_node_entry(again->front()) == text, "a node reads as it was written");
}

}  // namespace mpid
