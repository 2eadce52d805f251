// Two ranks' TCP networks in one process, on loopback. Each moves only when the test says so.
#include "libmpi/transport/tcp/tcp_network.hpp"

#include <filesystem>
#include <random>

#include "libmpi/support/clock.hpp"
#include "libmpi/support/tuning.hpp"
#include "tests/unit/catch.hpp"
#include "tests/unit/numbered_frames.hpp"

namespace mpid::transport {
namespace {

struct NoLauncher final : bootstrap::Launcher {
  explicit NoLauncher(std::uint32_t rank) {
    welcome = {.world = 1, .rank = rank, .node_of_rank = {0, 1}, .address = "127.0.0.1", .link_timeout_ms = 3'600'000};
  }

  bool supervised() const override { return false; }
  int socket() const override { return -1; }
  void read_mail() override {}
  void publish_endpoint(std::string /*content*/) override {}
  void find_endpoint(std::uint32_t /*rank*/) override {}
  void ask(const wire::Spawn& /*question*/) override {}
  void ask(const wire::Name& /*question*/) override {}
  void warn(const wire::Warning& /*warning*/) override {}
  void finalize() override {}
  void report_and_exit(const wire::Abort& abort) override { FAIL(abort.reason); }
  void report_and_exit(const wire::LinkFailed& failure) override { FAIL(failure.reason); }
};

NumberedSink* sinks;  // by sender

struct Rank {
  explicit Rank(std::uint32_t rank) : launcher(rank), source(network.connect(1 - rank)) {
    REQUIRE(sockets.open());
    REQUIRE(network.listen());
  }

  void poll() {
    sockets.poll();
    network.poll_all();
    source.flush();
  }

  NoLauncher launcher;
  Directory directory{1, 2};
  SocketSet sockets;
  TcpNetwork network{launcher, directory, sockets, [](ProcessIndex from) -> FrameSink& { return sinks[from]; }};
  NumberedSource source;
};

std::ptrdiff_t descriptors() { return std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {}); }

struct Pair {
  Pair() {
    sinks = own_sinks;
    for (const int rank : {0, 1}) ranks[rank].network.set_endpoint(1 - rank, ranks[1 - rank].network.own_endpoint());
    tuning.tcp.kept_connections = 0;
  }
  Pair(const Pair&) = delete;
  ~Pair() { tuning = saved; }

  bool poll_until(const auto& holds) {
    for (const std::int64_t end_ns = monotonic_ns() + (60 * second_ns); !holds() && monotonic_ns() < end_ns;) {
      for (Rank& rank : ranks) rank.poll();
    }
    return holds();
  }
  bool all_arrive() {
    return poll_until(
        [&] { return sinks[0].arrived == ranks[0].source.sent && sinks[1].arrived == ranks[1].source.sent; });
  }

  Tuning saved = tuning;
  NumberedSink own_sinks[2];
  Rank ranks[2] = {Rank{0}, Rank{1}};
};

}  // namespace

TEST_CASE("either rank closes an idle connection, and the next frame opens another") {
  Pair pair;
  Rank& closer = pair.ranks[GENERATE(0, 1)];
  const std::ptrdiff_t unconnected = descriptors();
  std::int64_t now_ns = monotonic_ns();
  for (Rank* sender : {&pair.ranks[0], &pair.ranks[1]}) {
    sender->source.send(8);
    REQUIRE(pair.all_arrive());
    closer.network.tick(now_ns);
    closer.network.tick(now_ns += tuning.tcp.idle_ns - 1);
    sender->source.send(8);
    REQUIRE(pair.all_arrive());
    CHECK(descriptors() == unconnected + 2);
    closer.network.tick(now_ns);
    CHECK(pair.poll_until([&] {
      closer.network.tick(now_ns + tuning.tcp.idle_ns);
      return descriptors() == unconnected;
    }));
  }
}

TEST_CASE("frames keep their order while both ranks close connections and dial again") {
  for (unsigned seed = 1; seed <= 20; ++seed) {
    INFO("seed " << seed);
    Pair pair;
    tuning.tcp.idle_ns = 0;
    const std::ptrdiff_t unconnected = descriptors();
    std::mt19937 random{seed};
    for (int step = 0; step < 1000; ++step) {
      Rank& rank = pair.ranks[random() % 2];
      const unsigned action = random() % (3 + (seed % 4));
      if (action == 0) rank.source.send(random() % 100 == 0 ? 8 << 20 : random() % 3000);
      if (action == 1) rank.network.tick(monotonic_ns());
      if (action > 1) rank.poll();
    }
    REQUIRE(pair.all_arrive());
    CHECK(pair.poll_until([&] {
      for (Rank& rank : pair.ranks) rank.network.tick(monotonic_ns());
      return descriptors() == unconnected;
    }));
  }
}

}  // namespace mpid::transport
