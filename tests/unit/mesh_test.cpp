#include "mpid/daemon/mesh/mesh.hpp"

#include <sys/socket.h>

#include <chrono>

#include "mpid/launch/job_id.hpp"
#include "tests/unit/catch.hpp"

namespace mpid {
namespace {

using namespace std::chrono_literals;
using Change = Membership::Change;

void run_until(Loop& loop, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  Timer timer{loop};
  while (!condition()) {
    REQUIRE(std::chrono::steady_clock::now() < deadline);
    timer.start(1ms, [&] { loop.stop(); });
    loop.run();
  }
}

std::string test_key() { return std::string(tls_key_bytes, 'k'); }

TEST_CASE("a node that is said to be down refutes it, and its word then outranks the rumour") {
  Membership a{"a", 100};
  Membership b{"b", 100};
  CHECK(a.merge(b.own()) == Change::came_up);
  a.declare_down("b", "silent");
  const protocol::NodeState rumour = *a.find("b");
  CHECK(a.merge(b.own()) == Change::none);
  b.merge(rumour);
  CHECK(b.take_news().nodes_size() == 1);
  CHECK(a.merge(b.own()) == Change::came_up);
  CHECK(a.merge(rumour) == Change::none);
}

TEST_CASE("a daemon that restarts with its clock set back overtakes its earlier life") {
  Membership a{"a", 100};
  a.merge(Membership{"b", 900}.own());
  Membership reborn{"b", 500};
  reborn.merge(*a.find("b"));
  CHECK(a.merge(reborn.own()) == Change::restarted);
}

TEST_CASE("job ids grow even when the clock does not, and tell which node took the job") {
  JobIds ids{"n1"};
  ids.skip_past("n1-zzzzzzzzx");
  CHECK(ids.next() == "n1-zzzzzzzzy");
  const std::string dotted = JobIds{"w.1.test"}.next();
  CHECK((is_job_id(dotted) && was_taken_by(dotted, "w.1.test") && !was_taken_by(dotted, "w.2.test")));
  CHECK_FALSE(is_job_id("../n1-000000000"));
}

TEST_CASE("frames of any size cross TLS in order, and one past the limit closes the connection") {
  Loop loop;
  Fd socket = must(listen_tcp("127.0.0.1", {}));
  const Endpoint endpoint = local_endpoint(socket.get());
  std::unique_ptr<TlsConnection> server;
  std::vector<std::string> received;
  std::string closed;
  const TlsListener listener{
      loop, std::move(socket), {std::string(tls_key_bytes, 'x'), test_key()}, [&](auto accepted) {
        server = std::move(accepted);
        server->start({.on_frame = [&](std::string frame) { received.push_back(std::move(frame)); },
                       .on_closed = [&](const Error& why) { closed = why.message(); }},
                      8 << 20);
      }};
  const std::vector<std::string> frames{"", "a", std::string(8 << 20, 'b'), "c"};
  const auto client = TlsConnection::dial(loop, endpoint, test_key(), 60s);
  for (const std::string& frame : frames) client->send(frame);
  client->send(std::string((8 << 20) + 1, 'd'));
  run_until(loop, [&] { return !closed.empty(); });
  CHECK((received == frames));
  CHECK(closed.find("limit") != std::string::npos);
}

TEST_CASE("a peer of an incompatible version is refused with both versions and its name") {
  Loop loop;
  Fd socket = must(listen_tcp("127.0.0.1", {}));
  Fd own_socket = must(listen_tcp("127.0.0.1", {}));
  const NodeSettings settings{.nodes = {{"a", "127.0.0.1", local_endpoint(own_socket.get()).port},
                                        {"b", "127.0.0.1", local_endpoint(socket.get()).port}},
                              .node_timeout = 60s};
  std::vector<std::unique_ptr<TlsConnection>> links;
  const TlsListener future_daemon{loop, std::move(socket), {test_key()}, [&](auto link) {
                                    protocol::MeshFrame frame;
                                    frame.mutable_hello()->set_version(99);
                                    frame.mutable_hello()->mutable_self()->set_version("7.0");
                                    links.emplace_back(std::move(link))->send(frame.SerializeAsString());
                                  }};
  Mesh mesh{loop,
            "a",
            {.own_state = [] { return protocol::NodeState{}; }, .on_change = [] {}, .on_news = [](const auto&) {}}};
  own_socket.reset();
  must(mesh.configure(settings, {test_key()}));
  std::string message;
  const Work call = mesh.call("b", {}, [&](const auto& answer) { message = answer.error().message(); });
  run_until(loop, [&] { return message.find("incompatible") != std::string::npos; });
  CHECK(message.find("node b") != std::string::npos);
  CHECK(message.find("mpid 7.0 speaks protocol 99") != std::string::npos);
  CHECK_FALSE(mesh.is_up("b"));
}

TEST_CASE("an attempt to reach a node that began before its return is not held against it") {
  Loop loop;
  Fd own_socket = must(listen_tcp("127.0.0.1", {}));
  Fd absent = must(listen_tcp("127.0.0.1", {}));
  const NodeSettings settings{.nodes = {{"a", "127.0.0.1", local_endpoint(own_socket.get()).port},
                                        {"b", "127.0.0.1", local_endpoint(absent.get()).port}},
                              .node_timeout = 60s};
  const Serve serve = [](const protocol::Call& /*call*/, const std::string& /*caller*/, const Respond& respond) {
    respond({});
    return Work{};
  };
  Mesh a{loop, "a", {serve, [] { return protocol::NodeState{}; }, [] {}, [](const auto&) {}}};
  Mesh b{loop, "b", {serve, [] { return protocol::NodeState{}; }, [] {}, [](const auto&) {}}};
  own_socket.reset();
  must(a.configure(settings, {test_key()}));
  Fd unanswered;
  run_until(loop, [&] { return bool{unanswered = Fd{::accept4(absent.get(), nullptr, nullptr, SOCK_CLOEXEC)}}; });
  absent.reset();
  must(b.configure(settings, {test_key()}));
  run_until(loop, [&] { return a.is_up("b"); });

  unanswered.reset();
  std::string outcome;
  const Work call = a.call("b", {}, [&](const auto& answer) { outcome = answer ? "ok" : answer.error().message(); });
  run_until(loop, [&] { return !outcome.empty(); });
  CHECK(outcome == "ok");
  CHECK(a.is_up("b"));
}

// As a later version may send it: with a field that we do not know.
template <class Message>
void add_field(Message& message) {
  REQUIRE(message.ParseFromString(message.SerializeAsString() + "\xc2\x3e\x03new"));
}

TEST_CASE("daemons that differ by added fields work together") {
  Loop loop;
  std::vector<Fd> ports;
  NodeSettings settings{.node_timeout = 60s};
  for (const char* name : {"earlier", "later"}) {
    const int socket = ports.emplace_back(must(listen_tcp("127.0.0.1", {}))).get();
    settings.nodes.push_back({name, "127.0.0.1", local_endpoint(socket).port});
  }
  protocol::NodeState later_state;
  later_state.set_slots(7);
  add_field(later_state);
  const Serve serve = [](const protocol::Call& call, const std::string& /*caller*/, const Respond& respond) -> Work {
    protocol::Answer answer;
    answer.set_granted(call.ping());
    add_field(answer);
    respond(answer);
    return nullptr;
  };
  Mesh earlier{loop, "earlier", {serve, [] { return protocol::NodeState{}; }, [] {}, [](const auto&) {}}};
  Mesh later{loop, "later", {serve, [&] { return later_state; }, [] {}, [](const auto&) {}}};
  ports.clear();
  must(earlier.configure(settings, {test_key()}));
  must(later.configure(settings, {test_key()}));
  run_until(loop, [&] { return earlier.is_up("later") && later.is_up("earlier"); });
  CHECK(earlier.state_of("later").slots() == 7);
  CHECK(earlier.state_of("later").SerializeAsString().ends_with("new"));  // and so it is passed on to others

  protocol::Call ping;
  ping.set_ping(true);
  add_field(ping);
  bool granted = false;
  const Work call = later.call("earlier", ping, [&](const auto& answer) { granted = answer && answer->granted(); });
  run_until(loop, [&] { return granted; });
}

}  // namespace
}  // namespace mpid
