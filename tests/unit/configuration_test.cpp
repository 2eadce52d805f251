#include "mpid/config/configuration.hpp"

#include <sys/stat.h>

#include <random>

#include "mpid/base/host_names.hpp"
#include "mpid/base/text.hpp"
#include "mpid/config/commented_file.hpp"
#include "mpid/config/cross_check.hpp"
#include "mpid/config/text_file.hpp"
#include "mpid/containment/remove_tree.hpp"
#include "tests/unit/catch.hpp"
#include "tests/unit/scratch_folder.hpp"

namespace mpid {
namespace {

using namespace std::chrono_literals;

Result<Configuration> load(const std::string& text) {
  const ScratchFolder folder;
  return load_configuration(folder.write("mpid.toml", text));
}

// The refusal of a file, from its line number on.
std::string complaint(const std::string& text) {
  const std::string message = refusal(load(text));
  return message.substr(message.find("mpid.toml:") + 10);
}

// What the check finds in a file that loads, from its line number on.
std::string finding(const std::string& text) {
  const Result<void> checked = cross_check(must(load(text)));
  return checked ? "" : checked.error().message().substr(checked.error().message().find("mpid.toml:") + 10);
}

// Where a hostfile puts its slots, seen from n1: "n2:2 n3:0".
std::string slots_of(const std::string& hostfile) {
  const NodeSettings node{
      .name = "n1", .nodes = must(parse_node_entries("n1,n2=10.0.0.2,n3.lab.test,w.1.test,w.2.test,six=[fd00::6]"))};
  const HostGroups groups{{"front", {{"n1"}, {"n2"}}}, {"back", {{"n2"}, {"n3"}}}};
  Result<std::vector<HostEntry>> hosts = parse_hostfile(hostfile, "hosts");
  if (hosts) hosts = resolve_hosts(*hosts, node, groups);
  if (!hosts) return hosts.error().message();
  std::vector<std::string> words;
  for (const HostEntry& host : *hosts) words.push_back(fmt::format("{}:{}", host.name, host.slots));
  return join(words, " ");
}

TEST_CASE("every default parses, and prints as the table writes it") {
  for (const SettingRow& row : setting_rows()) {
    CAPTURE(row.key);
    Settings settings;
    must(row.parse(row.default_text, settings));
    CHECK(row.print(settings) == row.default_text);
  }
}

TEST_CASE("the commented file sets every default once its settings are uncommented") {
  const std::string commented = commented_settings_file();
  std::string uncommented;
  for (const std::string_view line : split_lines(commented)) {
    uncommented += fmt::format("{}\n", line.size() > 1 && line[0] == '#' && line[1] >= 'a' ? line.substr(1) : line);
  }
  const Configuration configuration = must(load(uncommented));
  for (const SettingValue& value : configuration.values) {
    CAPTURE(value.key);
    CHECK(value.origin != "default");
    CHECK(value.text == (value.key == "name" ? machine_name() : must(find_setting(value.key))->default_text));
  }
}

TEST_CASE("a table overrides keys for the nodes that it matches") {
  const std::string rest = R"(
nodes = ["login.lab.test", "gpu[1-2]"]
slots = 8
[node."login"]
slots = 0
[node."gpu*"]
grace = "1min"
[groups]
gpu = ["gpu[1-2]"]
all = "login,@gpu:4")";
  const Configuration login = must(load("name = 'LOGIN'" + rest));
  CHECK(login.settings.node.name == "login.lab.test");
  CHECK(login.settings.node.slots == 0U);
  CHECK(login.job_values().empty());
  CHECK(login.groups.at("all") == std::vector<HostEntry>{{"login", 0}, {"gpu1", 4}, {"gpu2", 4}});
  const Configuration gpu = must(load("name = 'gpu2'" + rest));
  CHECK(gpu.settings.node.slots == 8U);
  CHECK(must(job_settings_from(gpu.job_values())).grace == 1min);
}

TEST_CASE("a settings file from any editor reads like a clean one") {
  const Settings settings = must(load("\xef\xbb\xbfport\xc2\xa0= \"7\"\r\ngrace = 1.5\rtransports = ['TCP']")).settings;
  CHECK(settings.node.port == 7);
  CHECK(settings.job.grace == 1500ms);
  CHECK(settings.job.transports == std::vector{TransportKind::tcp});
}

TEST_CASE("a mistake in a settings file is named with its line") {
  CHECK(complaint("\nslot = 1") == "2: unknown setting 'slot'; did you mean 'slots'?");
  CHECK(complaint("port = 0") == "1: port: '0' is not in the range 1 to 65535");
  CHECK(complaint("state_dir = 'var'") == "1: state_dir: 'var' is not an absolute path");
  CHECK(complaint("[node.'elsewhere']\ngrace = 'soon'").starts_with("2: grace: 'soon' is not a duration"));
  CHECK(complaint("[groups]\na = 'n1'\nslots = 2").ends_with("put settings above the first table"));
  CHECK(complaint("name = 'a'\nnodes = ['b']").starts_with("2: nodes: this node, 'a', is not among them"));
  CHECK(complaint("grace = 5s").ends_with(R"(text needs quotes, as in grace = "5s")"));
  std::string deep_key = "a";
  for (int part = 0; part < 200000; ++part) deep_key += ".a";
  CHECK(complaint(deep_key + " = 1") == "1: a key has more than 64 parts");
  CHECK(complaint("[" + deep_key + "]") == "1: a key has more than 64 parts");
  CHECK(complaint("[" + deep_key).starts_with("1:"));
  CHECK(complaint(deep_key).starts_with("1:"));
}

TEST_CASE("a table or a group that fits no node still loads, but fails the check") {
  const std::string cluster = "name = 'n1'\nnodes = ['n[1-2]', 'login.lab.test']\n";
  CHECK(finding(cluster + "[node.'LOGIN,n[2-9],*.test']\nslots = 0\n[groups]\nall = 'n[1-2]:4,login'").empty());
  CHECK(finding(cluster + "[node.'logn']\nslots = 0") ==
        "4: 'logn' in the pattern of this table fits no node; did you mean 'login'?");
  CHECK(finding(cluster + "[node.'n1,gpu*']\nslots = 0").starts_with("4: 'gpu*' in the pattern"));
  CHECK(finding(cluster + "[node.'n3']").starts_with("3: 'n3' in the pattern"));
  CHECK(finding(cluster + "[node.'']\nslots = 0") == "4: the pattern of this table is empty");
  CHECK(finding(cluster + "[groups]\nall = 'n[1-3]'").starts_with("4: group @all: unknown host 'n3'"));
  CHECK(finding("name = 'n1'\n[node.'n1']\nslots = 0\n[groups]").empty());
  CHECK(finding("name = 'n1'\n[node.'n2']\nslots = 0").starts_with("3: 'n2' in the pattern"));
  CHECK(finding("[grups]").starts_with("1: the table 'grups' is neither"));
}

TEST_CASE("an empty list never widens what a setting allows") {
  CHECK(must(load("")).settings.node.allow_groups == std::vector<std::string>{"*"});
  for (const char* text : {"allow_groups = []", "allow_groups = ''", "allow_groups = ['', ' ']"}) {
    CHECK(must(load(text)).settings.node.allow_groups.empty());
  }
  CHECK(complaint("allow_groups = {}") == "1: allow_groups takes a value, and not a table");
  CHECK(finding("verbs_devices = []").starts_with("1: verbs_devices: an empty list allows every device"));
}

TEST_CASE("the dots of many addresses on one line of a string are not taken for a key") {
  std::string text = "name = '10.0.0.1'\nnodes = \"\"\"\n";
  for (int host = 1; host <= 30; ++host) text += fmt::format("10.0.0.{},", host);
  CHECK(must(load(text + "\n\"\"\"")).settings.node.nodes.size() == 30);
}

TEST_CASE("a damaged settings file is read or refused, and its message is one safe line") {
  const std::string clean =
      "name = 'n1'\nnodes = [\"n[1-2]\"]\nport = 1\n[node.\"n1\"]\ngrace = 1.5\n[groups]\na = ['n1']\n";
  const ScratchFolder folder;
  std::mt19937 random{1};
  for (int round = 0; round < 2000; ++round) {
    std::string text = clean;
    for (int change = 0; change < 3; ++change) {
      text[random() % text.size()] = round % 2 == 0 ? clean[random() % clean.size()] : static_cast<char>(random());
    }
    const Result<Configuration> loaded = load_configuration(folder.write("mpid.toml", text));
    if (!loaded) REQUIRE(printable(loaded.error().message()) == loaded.error().message());
  }
}

TEST_CASE("the user's file yields to the environment, and that to --set") {
  const ScratchFolder folder;
  ::mkdir((folder.path() + "/mpid").c_str(), 0700);
  folder.write("mpid/config.toml", "grace = '1s'\neager_limit = 1\non_deadlock = 'report'");
  ::setenv("XDG_CONFIG_HOME", folder.path().c_str(), 1);
  ::setenv("MPID_SET_GRACE", "2s", 1);
  ::setenv("MPID_SET_EAGER_LIMIT", "2", 1);
  const JobSettings job = must(job_settings_from(must(user_job_values(std::vector<std::string>{"grace=3s"}))));
  CHECK(job.on_deadlock == OnDeadlock::report);
  CHECK(job.eager_limit_bytes == 2);
  CHECK(job.grace == 3s);
  CHECK(refusal(user_job_values(std::vector<std::string>{"slots=1"})).starts_with("--set: 'slots' is a node setting"));
  ::unsetenv("MPID_SET_GRACE");
  ::unsetenv("MPID_SET_EAGER_LIMIT");
}

TEST_CASE("the hostfiles of every launcher and editor mean the same") {
  for (const char* text : {"n2 slots=2\nn3 slots=1\n", "n2:2\r\nn3:1", "# nodes\n\n  n2\nn2\t\nn3 # last\n",
                           "n2 2\rn3 1\r", "\xef\xbb\xbfN2 SLOTS = 2 max_slots=4\nn3.lab.test.: 1",
                           "n2 max-slots=2\nn1 slots=0\nn3 np=1", "n2:1 ifhn=ib0\nn3:1\n10.0.0.2:1", "n2\nn3\nn2"}) {
    CAPTURE(text);
    CHECK(slots_of(text) == "n2:2 n3.lab.test:1");
  }
}

TEST_CASE("a node counts once under all its names, and nodes that share a short name stay apart") {
  CHECK(slots_of("n2\nn2.lab.test\n10.0.0.2") == "n2:0");
  CHECK(slots_of("localhost:1\n127.0.0.1:2\n[FD00::6]:3") == "n1:3 six:3");
  CHECK(slots_of("@front\n@back") == "n1:0 n2:0 n3.lab.test:0");
  CHECK(slots_of("w.1.test\nw.2") == "w.1.test:0 w.2.test:0");
  CHECK(slots_of("w") == "host 'w' could mean node w.1.test or w.2.test");
  CHECK(slots_of("n3.other.test").starts_with("unknown host 'n3.other.test'"));
}

TEST_CASE("a bad hostfile is refused with its line and cause") {
  CHECK(slots_of("n1\nn2 slot=2") == "hosts:2: unknown word 'slot'; did you mean 'slots'?");
  CHECK(slots_of("n1 slots=two") == "hosts:1: slots: 'two' is not a whole number from 0 to 65536");
  CHECK(slots_of("n1:2 slots=3") == "hosts:1: the slots are given twice");
  CHECK(slots_of("# nothing\n") == "hosts: it names no host with a slot");
  CHECK(slots_of("@frnt") == "unknown group of hosts 'frnt'; did you mean 'front'?");
}

}  // namespace
}  // namespace mpid
