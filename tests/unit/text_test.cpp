// Text, quantities and host names, as people write them.
#include "mpid/base/text.hpp"

#include <array>
#include <random>

#include "mpid/base/file.hpp"
#include "mpid/base/host_names.hpp"
#include "mpid/base/quantity.hpp"
#include "tests/unit/catch.hpp"

namespace mpid {
namespace {

using namespace std::chrono_literals;
using Names = std::vector<std::string>;

TEST_CASE("text that could steer a terminal is escaped, and other text is kept") {
  CHECK(printable("grüß 世界 🙂") == "grüß 世界 🙂");
  CHECK(printable("a\n\x1b[2J\t") == R"(a\n\x1b[2J\t)");
  CHECK(printable("\xc2\x9b") == R"(\xc2\x9b)");
  CHECK(printable("\xff\xe0\x80\xaf\xe4\xb8") == R"(\xff\xe0\x80\xaf\xe4\xb8)");
  CHECK(in_quotes(std::string(100000, 'x')).size() < 200);
}

TEST_CASE("the nearest word is suggested, and a far one is not") {
  constexpr std::array<std::string_view, 3> keys{"grace", "eager_limit", "port"};
  CHECK(suggestion("eager-limt", keys) == "; did you mean 'eager_limit'?");
  CHECK(suggestion("PROT", keys) == "; did you mean 'port'?");
  CHECK(suggestion("eager", keys) == "; did you mean 'eager_limit'?");
  CHECK(suggestion("colour", keys).empty());
}

TEST_CASE("a number must be whole and within its range") {
  CHECK(must(parse_number(" 64 ", 1, 64)) == 64);
  CHECK(refusal(parse_number("65", 1, 64)) == "'65' is not in the range 1 to 64");
  for (const char* text : {"", "-1", "1.0", "4x", "99999999999999999999"}) CHECK_FALSE(parse_number(text, 0, 64));
}

TEST_CASE("sizes are read in every common spelling") {
  for (const char* text : {"1536M", "1.5G", "1.5 GB", "1.5gib", "1610612736"})
    CHECK(must(parse_size(text)) == 3U << 29);
  for (const char* text : {"", "G", "-1", "1,5G", "1.5", "1..5G", "5X", "9000000P"}) CHECK_FALSE(parse_size(text));
  CHECK(format_rounded_size(1288490189) == "1.2 GiB");
  CHECK(format_rounded_size(200 << 20) == "200 MiB");
  CHECK(format_rounded_size((1 << 20) - 1) == "1 MiB");
}

TEST_CASE("durations are read in every common spelling, and an ambiguous one is refused") {
  for (const char* text : {"5400", "90min", "1h30m", "1.5h", "1 hour 30 minutes", "01:30:00"}) {
    CHECK(must(parse_duration(text)) == 90min);
  }
  CHECK(must(parse_duration("0.0001")) == 1ms);
  for (const char* text : {"", "1:30", "1h30", "s", "-5s", "1:60:00", "4000d"}) CHECK_FALSE(parse_duration(text));
}

TEST_CASE("a printed size or duration reads back as itself") {
  std::mt19937_64 random{1};
  for (int round = 0; round < 2000; ++round) {
    const std::uint64_t bytes = (random() % 4096) << (random() % 50);
    REQUIRE(must(parse_size(format_size(bytes))) == bytes);
    const std::chrono::milliseconds duration{random() % (std::uint64_t{1} << (random() % 38))};
    REQUIRE(must(parse_duration(format_duration(duration))) == duration);
  }
}

TEST_CASE("ranges of hosts keep their leading zeros and multiply") {
  CHECK(must(expand_host_names("Node[08-10,3]")) == Names{"node08", "node09", "node10", "node3"});
  CHECK(must(expand_host_names("r[1-2]n[1-2].")) == Names{"r1n1", "r1n2", "r2n1", "r2n2"});
  CHECK(must(expand_host_names("[FD00:0::5]")) == Names{"fd00::5"});
  for (const char* text : {"", "n[", "n[]", "n[3-1]", "n[a-b]", "n1;id", "-n", "n[1-999999999]", "a[1-999]b[1-999]"}) {
    CHECK_FALSE(expand_host_names(text));
  }
}

TEST_CASE("nodes may have addresses and ports") {
  Names printed;
  for (const NodeEntry& node :
       must(parse_node_entries("n[1,2], login=10.0.0.9:7, n5=[fd00::5]:8 m[6-7]=10.0.0.[6-7]"))) {
    printed.push_back(format_node_entry(node));
  }
  CHECK(printed == Names{"n1", "n2", "login=10.0.0.9:7", "n5=[fd00::5]:8", "m6=10.0.0.6", "m7=10.0.0.7"});
  CHECK(refusal(parse_node_entries("n[1-2],N2")) == "node 'n2' is listed twice");
  CHECK(refusal(parse_node_entries("n[1-2]=10.0.0.1")) == "'n[1-2]=10.0.0.1' has 2 names for 1 addresses");
  CHECK(refusal(parse_node_entries("n1=10.0..1")) == "host '10.0..1': two dots in a row");
  CHECK_FALSE(parse_node_entries("n1.."));
  CHECK_FALSE(parse_node_entries("n1:65536"));
}

TEST_CASE("an endless file is refused at its limit") {
  CHECK(refusal(read_file("/dev/zero", 1 << 20)) == "/dev/zero: longer than the limit of 1MiB");
}

}  // namespace
}  // namespace mpid
