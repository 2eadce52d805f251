#include "mpid/supervisor/common/debug_log.hpp"

#include <vector>

#include "tests/unit/catch.hpp"

namespace {

struct CountsFormatting {
  int* count;
};

}  // namespace

template <>
struct fmt::formatter<CountsFormatting> {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  static auto format(CountsFormatting value, fmt::format_context& context) {
    ++*value.count;
    return context.out();
  }
};

namespace mpid {

TEST_CASE("the log formats nothing while it is off") {
  DebugLog log;
  int count = 0;
  log.write("{}", CountsFormatting{&count});
  CHECK(count == 0);
  log.enable([](const std::string&) {});
  log.write("{}", CountsFormatting{&count});
  CHECK(count == 1);
}

TEST_CASE("lines of the log are printable, and limited in length and number") {
  DebugLog log;
  std::vector<std::string> lines;
  log.enable([&](const std::string& line) { lines.push_back(line); });
  log.write("{}", "a\nb\x1b{}");
  log.write("{}", std::string(5000, 'x'));
  for (std::size_t count = 0; count < DebugLog::max_lines + 10; ++count) log.write("more");
  CHECK(lines.at(0) == "a\\nb\\x1b{}");
  CHECK(lines.at(1).size() == DebugLog::max_line_bytes);
  CHECK(lines.size() == DebugLog::max_lines + 1);
  CHECK(lines.back() == "the log ends here, at its limit of 100000 lines");
}

TEST_CASE("the summary of a message leaves its payload out") {
  protocol::ToLead message;
  message.mutable_endpoint()->mutable_rank()->set_rank(3);
  message.mutable_endpoint()->set_text("secret");
  CHECK(summarize(message) == "endpoint, rank 3");
  message.mutable_output()->set_data("text");
  CHECK(summarize(message).empty());
}

}  // namespace mpid
