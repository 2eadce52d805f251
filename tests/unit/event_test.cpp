#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <memory>
#include <optional>
#include <thread>

#include "mpid/event/connection.hpp"
#include "mpid/event/deadline.hpp"
#include "mpid/event/loop.hpp"
#include "tests/unit/catch.hpp"

namespace mpid {
namespace {

std::array<Fd, 2> socket_pair() {
  std::array<int, 2> ends{};
  REQUIRE(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
  return {Fd{ends[0]}, Fd{ends[1]}};
}

// Runs the loop until the connection closes, and returns its frames and then the reason.
std::vector<std::string> read_all(Loop& loop, Connection& connection, std::size_t max_frame_bytes) {
  std::vector<std::string> frames;
  connection.start({.on_frame = [&](std::string frame) { frames.push_back(std::move(frame)); },
                    .on_closed =
                        [&](const Error& why) {
                          frames.push_back(why.message());
                          loop.stop();
                        }},
                   max_frame_bytes);
  loop.run();
  return frames;
}

}  // namespace

TEST_CASE("a deadline does not pass while the process itself stands still") {
  using namespace std::chrono_literals;
  Loop loop;
  Timer deadline{loop};
  start_deadline(deadline, 40ms, [&] { loop.stop(); });
  std::this_thread::sleep_for(50ms);
  const auto woken = std::chrono::steady_clock::now();
  loop.run();
  CHECK(std::chrono::steady_clock::now() - woken >= 29ms);
}

TEST_CASE("a timer that is cancelled or destroyed after it expired does not call back") {
  Loop loop;
  Timer first{loop};
  Timer cancelled{loop};
  std::optional<Timer> destroyed{loop};
  Timer last{loop};
  int calls = 0;
  first.start({}, [&] {
    cancelled.cancel();
    destroyed.reset();
  });
  cancelled.start({}, [&] { ++calls; });
  destroyed->start({}, [&] { ++calls; });
  last.start(std::chrono::milliseconds{1}, [&] { loop.stop(); });
  loop.run();
  CHECK(calls == 0);
}

TEST_CASE("a watch leaves a blocking descriptor blocking, and calls back for as long as it is ready") {
  Loop loop;
  const std::array<Fd, 2> ends = socket_pair();
  REQUIRE(::write(ends[1].get(), "x", 1) == 1);
  Watch watch{loop, ends[0].get()};
  watch.when_readable([&] { watch.when_readable([&] { loop.stop(); }); });
  loop.run();
  CHECK((::fcntl(ends[0].get(), F_GETFL) & O_NONBLOCK) == 0);
}

TEST_CASE("work that blocks for ever holds up neither other work nor the loop's end") {
  std::array<Fd, 2> ends = socket_pair();
  Loop loop;
  bool done = false;
  loop.offload([socket = std::make_shared<Fd>(std::move(ends[0]))] {
    char byte = 0;
    ::recv(socket->get(), &byte, 1, 0);
  });
  const Lifetime owner;
  loop.offload(owner, [&] { done = true; }, [&] { loop.stop(); });
  loop.run();
  CHECK(done);
}

TEST_CASE("frames of any size arrive in order, before the end of the connection") {
  Loop loop;
  std::array<Fd, 2> ends = socket_pair();
  auto sender = UnixConnection::adopt(loop, std::move(ends[0]));
  const auto receiver = UnixConnection::adopt(loop, std::move(ends[1]));
  std::vector<std::string> frames{"", std::string(3 << 20, 'x'), "last"};
  sender->start({.on_drained = [&] { sender.reset(); }}, 0);
  for (const std::string& frame : frames) sender->send(frame);
  frames.emplace_back("the connection was closed");
  CHECK((read_all(loop, *receiver, 3 << 20) == frames));
}

TEST_CASE("a frame past the limit closes the connection") {
  Loop loop;
  std::array<Fd, 2> ends = socket_pair();
  const auto sender = UnixConnection::adopt(loop, std::move(ends[0]));
  sender->send("too long");
  CHECK(read_all(loop, *UnixConnection::adopt(loop, std::move(ends[1])), 4) ==
        std::vector<std::string>{"a frame of 8 bytes is past the limit of 4"});
}

TEST_CASE("a socket can be handed on between frames, with the descriptors of each") {
  Loop loop;
  std::array<Fd, 2> ends = socket_pair();
  auto sender = UnixConnection::adopt(loop, std::move(ends[0]));
  std::vector<Fd> descriptors;
  descriptors.emplace_back(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  sender->send_with("first", std::move(descriptors));
  sender->send("second");
  sender.reset();

  const auto first = UnixConnection::adopt(loop, std::move(ends[1]));
  Fd socket;
  first->start({.on_frame =
                    [&](const std::string&) {
                      CHECK(first->take_descriptors().size() == 1);
                      socket = first->release();
                      loop.stop();
                    }},
               100);
  loop.run();
  const auto second = UnixConnection::adopt(loop, std::move(socket));
  CHECK(read_all(loop, *second, 100).front() == "second");
}

}  // namespace mpid
