#include <algorithm>
#include <random>

#include "mpid/supervisor/common/messages.hpp"
#include "mpid/supervisor/common/wording.hpp"
#include "mpid/supervisor/lead/streams/labeller.hpp"
#include "mpid/supervisor/lead/streams/line_guard.hpp"
#include "mpid/supervisor/node/streams/line_buffer.hpp"
#include "tests/unit/catch.hpp"

namespace mpid {

TEST_CASE("however a stream is cut, it comes out unchanged and in whole lines") {
  std::mt19937 random{GENERATE(range(0U, 20U))};
  std::string stream;
  for (int line = 0; line < 50; ++line) {
    stream += std::string(random() % 3 == 0 ? LineBuffer::max_line_bytes : random() % 100, 'x');
    stream += random() % 2 == 0 ? '\n' : '\r';
  }
  LineBuffer lines;
  std::string out;
  for (std::size_t at = 0, size = 0; at < stream.size(); at += size) {
    size = 1 + (random() % (random() % 2 == 0 ? 50 : 70000));
    out += lines.add(std::string_view{stream}.substr(at, size));
    REQUIRE_FALSE(out.ends_with('x'));
  }
  CHECK(out + lines.take_held() == stream);
}

TEST_CASE("a line past the limit is not held") {
  LineBuffer lines;
  CHECK(lines.add(std::string(LineBuffer::max_line_bytes, 'x')).empty());
  CHECK(lines.add("x").size() == LineBuffer::max_line_bytes + 1);
}

TEST_CASE("a carriage return ends a line, unless this stream's newline follows it") {
  LineBuffer lines;
  CHECK(lines.add("10%\r") == "10%\r");
  CHECK(lines.add("dos\r\nmore\r") == "dos\r\n");
  CHECK(lines.add("\n") == "more\r\n");
}

TEST_CASE("the tail of a block waits for its end, unless it may be a prompt") {
  using namespace std::chrono_literals;
  CHECK(partial_line_hold(20, OutputSharing::never_prompts) == 250ms);
  CHECK(partial_line_hold(8192, OutputSharing::none) == 250ms);
  CHECK(partial_line_hold(8200, OutputSharing::may_prompt) == 2s);
  CHECK_FALSE(partial_line_hold(8192, OutputSharing::may_prompt));
  CHECK_FALSE(partial_line_hold(8200, OutputSharing::never_prompts));
}

TEST_CASE("the text of other ranks waits for the end of an open line, but not for ever") {
  Loop loop;
  std::string out;
  LineGuard guard{loop, [&](const protocol::RankOutput& output) {
                    out += output.data();
                    if (out.ends_with("last\n")) loop.stop();
                  }};
  const auto add = [&](std::uint32_t rank, const char* text) {
    protocol::RankOutput output;
    output.set_rank(rank);
    output.set_data(text);
    guard.add(output);
  };
  add(0, "a,");
  add(1, "b,");
  add(2, "c\n");
  add(1, "2\n");
  CHECK(out == "a,");
  add(0, "1\n");
  CHECK(out == "a,1\nb,2\nc\n");
  add(0, "N?");
  add(1, "last\n");
  loop.run();
  CHECK(out == "a,1\nb,2\nc\nN?last\n");
}

TEST_CASE("a label starts each line, and no text stands behind another rank's") {
  Labeller labeller;
  CHECK(labeller.label({0, 0}, "[0] ", "a\r\nb\rc") == "[0] a\r\n[0] b\r[0] c");
  CHECK(labeller.label({0, 0}, "[0] ", "d") == "d");
  CHECK(labeller.label({0, 1}, "[1] ", "\ne\n") == "\n[1] \n[1] e\n");
}

TEST_CASE("any layout of ranks survives folding") {
  std::mt19937 random{GENERATE(range(0U, 50U))};
  std::vector<std::uint32_t> layout(1 + (random() % 40));
  std::generate(layout.begin(), layout.end(), [&] { return random() % 3; });
  CHECK(unfold_layout(fold_layout(layout)) == layout);
}

TEST_CASE("a regular layout folds into one block") {
  const bool cyclic = GENERATE(false, true);
  std::vector<std::uint32_t> layout(8000);
  for (std::uint32_t rank = 0; rank < layout.size(); ++rank) layout[rank] = cyclic ? rank % 1000 : rank / 8;
  CHECK(fold_layout(layout).size() == 1);
}

TEST_CASE("ranks are named in ranges") {
  CHECK(describe_ranks(std::vector{3U}) == "rank 3");
  CHECK(describe_ranks(std::vector{0U, 1U, 2U, 8U}) == "ranks 0-2,8");
}

}  // namespace mpid
