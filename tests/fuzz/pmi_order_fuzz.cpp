// Valid PMI-1 requests in any order, from three ranks on two nodes. The servers and the lead's exchange are the real
// ones.
//
// Each byte of the input is one step: a rank, what it does, and whether the servers run before the next step. A rank
// that keeps to the protocol must get exactly one answer to each request, and the right one. A rank that sends a
// request before it has the last answer may fail the job, but must never make a barrier end early.
#include <algorithm>
#include <deque>
#include <optional>

#include "mpid/supervisor/common/messages.hpp"
#include "mpid/supervisor/lead/pmi_exchange.hpp"
#include "mpid/supervisor/lead/worlds/name_service.hpp"
#include "mpid/supervisor/node/pmi/pmi_server.hpp"
#include "mpid/supervisor/node/pmi/pmi_text.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace mpid {
namespace {

constexpr std::array<std::uint32_t, 3> node_of_rank{0, 0, 1};
constexpr std::size_t max_steps = 128;  // so that the answers fit into a socket

enum Action : std::uint8_t {
  init,
  put,
  get,
  barrier,
  maxes,
  appnum,
  universe,
  kvsname,
  publish,
  look_up,
  unpublish,
  finalize,
  spawn,
  abort_job,
  close_socket,
  end_rank
};

struct Request {
  const char* line;    // {0} is the rank, and {1} the next one
  const char* answer;  // its `cmd`; null if there is none
};
constexpr std::array<Request, 14> requests{{{"cmd=init pmi_version=1 pmi_subversion=1", "response_to_init"},
                                            {"cmd=put kvsname=job key=key{0} value=value{0}", "put_result"},
                                            {"cmd=get kvsname=job key=key{1}", "get_result"},
                                            {"cmd=barrier_in", "barrier_out"},
                                            {"cmd=get_maxes", "maxes"},
                                            {"cmd=get_appnum", "appnum"},
                                            {"cmd=get_universe_size", "universe_size"},
                                            {"cmd=get_my_kvsname", "my_kvsname"},
                                            {"cmd=publish_name service=s port=p{0}", "publish_result"},
                                            {"cmd=lookup_name service=s", "lookup_result"},
                                            {"cmd=unpublish_name service=s", "unpublish_result"},
                                            {"cmd=finalize", "finalize_ack"},
                                            {"mcmd=spawn", nullptr},
                                            {"cmd=abort exitcode=3", nullptr}}};

// A step's byte has the action in bits 0-3, the rank in bits 4-5, and this flag in bit 6.
constexpr unsigned without_pause = 0x40;
constexpr unsigned stop_job = 3;  // in place of a rank

std::shared_ptr<const LocalWorld> layout_for(std::uint32_t node) {
  protocol::WorldPlan plan;
  plan.set_node(node);
  *plan.mutable_blocks() = fold_layout(node_of_rank);
  return std::make_shared<LocalWorld>(std::move(plan));
}

class Job final : public JobNodes {
 public:
  explicit Job(Loop& loop) : loop_(loop) {
    for (const std::uint32_t node : {0U, 1U}) {
      assignment_.add_nodes("node");
      nodes_.emplace_back(JobContext{loop, assignment_, std::bind_front(&Job::receive, this, node)}, node);
    }
    for (std::uint32_t number = 0; number < ranks_.size(); ++number) {
      Result<Fd> socket = node_of(number).server.connect(local_rank_of(number));
      expect(accepted(socket), "a socket for PMI");
      ranks_[number].socket = std::move(*socket);
    }
  }

  std::uint32_t size() const override { return 2; }
  std::uint32_t own() const override { return 0; }
  const std::string& name(std::uint32_t node) const override { return assignment_.nodes(static_cast<int>(node)); }
  void send_to_run(std::uint32_t first, std::uint32_t last, protocol::ToNode message) override {
    for (std::uint32_t node = first; node <= last; ++node) to_nodes_.emplace_back(node, message);
  }

  void take_step(unsigned step) {
    const std::uint32_t rank = (step >> 4) & 3;
    rank == stop_job ? wind_down(static_cast<Awaited>(step % 3)) : act(rank, static_cast<Action>(step & 15));
    if ((step & without_pause) == 0) settle();
  }

  // Once grace is over no request may be open, whatever has happened.
  void finish() {
    settle();
    wind_down(Awaited::nobody);
    settle();
    for (const Rank& rank : ranks_) expect(!rank.socket || rank.open.empty(), "a stopped job leaves no request open");
  }

 private:
  struct Node {
    Node(JobContext context, std::uint32_t number) : job(std::move(context)), world(job, layout_for(number)) {}

    JobContext job;
    LinkedWorld world;
    PmiServer server{world};
  };
  struct Rank {
    Fd socket;
    std::string received;
    std::deque<Action> open;  // the requests that have no answer yet
    int barriers_entered = 0;
    int barriers_left = 0;
    std::optional<int> barriers_before_put;
    bool ended = false;
  };

  Node& node_of(std::uint32_t rank) { return nodes_[node_of_rank[rank]]; }
  std::size_t local_rank_of(std::uint32_t rank) { return node_of(rank).world.layout().local_rank_of(rank).value_or(0); }
  static std::uint32_t next_of(std::uint32_t rank) { return (rank + 1) % node_of_rank.size(); }

  void act(std::uint32_t number, Action action) {
    Rank& rank = ranks_[number];
    if (action == close_socket || action == end_rank) rank.socket.reset();
    if (action == end_rank && !std::exchange(rank.ended, true)) {
      protocol::RankEnded ended;
      ended.mutable_rank()->set_rank(number);
      node_of(number).server.disconnect(local_rank_of(number));
      node_of(number).world.close_rank(ended);
    }
    if (!rank.socket) return;
    const Request& request = requests[action];
    may_fail_ |= !rank.open.empty() || request.answer == nullptr;
    if (request.answer != nullptr) rank.open.push_back(action);
    if (action == barrier) ++rank.barriers_entered;
    if (action == put && !rank.barriers_before_put) rank.barriers_before_put = rank.barriers_entered;
    const std::string line = fmt::format(fmt::runtime(request.line), number, next_of(number)) + '\n';
    ::send(rank.socket.get(), line.data(), line.size(), MSG_NOSIGNAL);
    must_fail_ |= action == spawn || action == abort_job;
    // The server may drop what follows a spawn, whose further lines are not requests.
    if (action == spawn) rank.socket.reset();
  }

  void wind_down(Awaited awaited) {
    stopped_ = true;
    exchange_.stop();
    for (Node& node : nodes_) {
      node.server.wind_down(awaited);
      node.world.wind_down(awaited);
    }
  }

  // The lead's part.
  void receive(std::uint32_t node, const protocol::ToLead& message) {
    failed_ |= message.has_aborted();
    if (message.has_fence()) expect(accepted(exchange_.take(node, message.fence())), "a fence of a few bytes");
    if (!message.has_name()) return;
    const Result<std::string> outcome = names_.answer(message.name());
    protocol::ToNode answer;
    *answer.mutable_answer()->mutable_rank() = message.name().rank();
    answer.mutable_answer()->set_ok(static_cast<bool>(outcome));
    answer.mutable_answer()->set_text(outcome ? *outcome : "");
    send(node, std::move(answer));
  }

  // Lets the servers and the lead do all that they can, and checks the outcome.
  void settle() {
    constexpr int turns = 4;  // to read a socket to its end, with the loop's own polls in between
    for (int turn = 0; turn < turns; ++turn) {
      loop_.post(lifetime_, [this] { loop_.stop(); });
      loop_.run();
    }
    for (; !to_nodes_.empty(); to_nodes_.pop_front()) {
      const auto& [node, message] = to_nodes_.front();
      message.has_fence() ? nodes_[node].world.take(message.fence()) : void(nodes_[node].world.take(message.answer()));
    }
    for (std::uint32_t number = 0; number < ranks_.size(); ++number) read_answers(number);
    expect(may_fail_ || !failed_, "ranks that keep to the protocol do not fail the job");
    expect(failed_ || !must_fail_, "an abort or a spawn fails the job");
    for (const Rank& rank : ranks_) {
      if (failed_ || !rank.socket || rank.open.empty()) continue;
      expect(rank.open.size() == 1 && rank.open[0] == barrier, "only a barrier's answer takes time");
      expect(stopped_ || !all_have_entered(rank.barriers_entered), "a barrier ends once all ranks have entered it");
    }
  }

  void read_answers(std::uint32_t number) {
    Rank& rank = ranks_[number];
    std::array<char, 4096> bytes{};
    ssize_t count = 0;
    if (!rank.socket) return;
    while ((count = ::recv(rank.socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT)) > 0) {
      rank.received.append(bytes.data(), static_cast<std::size_t>(count));
    }
    const bool closed = count == 0 || errno != EAGAIN;
    expect(rank.received.empty() || rank.received.ends_with('\n'), "answers are whole lines");
    for (const std::string_view line : split(rank.received, "\n")) check_answer(number, line);
    rank.received.clear();
    expect(!closed || failed_, "the server closes a socket only if it fails the job");
    if (closed) rank.socket.reset();
  }

  void check_answer(std::uint32_t number, std::string_view line) {
    Rank& rank = ranks_[number];
    expect(!rank.open.empty() && pmi_field(line, "cmd") == requests[rank.open[0]].answer,
           "answers come once, in order");
    const Action action = rank.open[0];
    rank.open.pop_front();
    if (stopped_) return;
    if (action == barrier) expect(all_have_entered(++rank.barriers_left), "a barrier waits for all ranks");
    if (action != get) return;
    const std::optional<int> put_at = ranks_[next_of(number)].barriers_before_put;
    const bool found = pmi_field(line, "value") == fmt::format("value{}", next_of(number));
    expect(put_at || !found, "a key that nobody has put is not found");
    expect(found || !put_at || *put_at >= rank.barriers_left, "a put is visible after the next barrier");
  }

  bool all_have_entered(int barriers) const {
    return std::all_of(ranks_.begin(), ranks_.end(),
                       [&](const Rank& rank) { return rank.barriers_entered >= barriers; });
  }

  Loop& loop_;
  protocol::Assignment assignment_;
  PmiExchange exchange_{*this, assignment_};
  NameService names_;
  std::deque<Node> nodes_;
  std::deque<std::pair<std::uint32_t, protocol::ToNode>> to_nodes_;
  std::array<Rank, node_of_rank.size()> ranks_;
  bool may_fail_ = false;
  bool must_fail_ = false;
  bool failed_ = false;
  bool stopped_ = false;
  Lifetime lifetime_;
};

// Each action in turn, by every rank.
std::string by_all(std::initializer_list<Action> actions) {
  std::string steps;
  for (const Action action : actions) {
    for (unsigned rank = 0; rank < node_of_rank.size(); ++rank) steps += static_cast<char>(action | (rank << 4));
  }
  return steps;
}

}  // namespace

std::vector<std::string> examples() {
  return {by_all({init, maxes, appnum, universe, kvsname, put, barrier, get, barrier, finalize, end_rank}),
          by_all({init, publish, look_up, unpublish, finalize, init, put, barrier, get, close_socket}),
          by_all({init, barrier, barrier, abort_job}), by_all({init, spawn}),
          by_all({init}) + std::string{barrier, init, barrier, barrier | (2 << 4)}};
}

void try_input(std::string_view input) {
  Loop loop;
  Job job{loop};
  for (const char step : input.substr(0, max_steps)) job.take_step(static_cast<unsigned char>(step));
  job.finish();
}

}  // namespace mpid
