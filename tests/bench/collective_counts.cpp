// Counts what each collective costs on machines larger than any at hand, and prints a Markdown table.
//
// It plays every rank in turn, has the library record that rank's steps, and then follows the messages through all the
// records. The exit status is 1 if they do not pair up, or a count exceeds that of the best known algorithm.
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <numeric>
#include <string>
#include <unordered_map>
#include <vector>

#include "libmpi/coll/plans.hpp"
#include "libmpi/datatype/predefined.hpp"
#include "libmpi/p2p/engine.hpp"
#include "libmpi/p2p/job.hpp"

namespace mpid {

using namespace coll;
using namespace comm;
using namespace datatype;
using namespace op;
using namespace p2p;
using namespace transport;

namespace {

constexpr std::uint64_t short_bytes = 8;
constexpr std::uint64_t long_block_bytes = 64 << 10;
constexpr std::uint64_t long_bytes = 64 << 20;

// Each is the largest of any rank. Messages and bytes are those sent or those received, whichever are more.
struct Cost {
  double steps = 0;  // the longest chain of messages that wait for each other
  double messages = 0;
  double volume = 0;  // bytes, in units of the size that the row names
};

struct Shape {
  int ranks = 0;
  int per_node = 1;  // if more than one, only what crosses nodes is counted, and for whole nodes

  double p() const { return ranks / per_node; }  // NOLINT(bugprone-integer-division)
  double log_p() const { return std::bit_width(static_cast<unsigned>(p()) - 1); }
  bool is_odd() const { return !std::has_single_bit(static_cast<unsigned>(p())); }
};

// Steps are only recorded, so these buffers are never accessed.
std::byte* input = nullptr;
std::byte* output = nullptr;

Items items(std::uint64_t bytes) { return {input, output, static_cast<Count>(bytes / sizeof(double))}; }

void barrier(Schedule& schedule, std::uint64_t /*bytes*/) { plan_barrier(schedule); }
void bcast(Schedule& schedule, std::uint64_t bytes) { plan_broadcast(schedule, bytes_at(output, bytes), 0); }
void reduce(Schedule& schedule, std::uint64_t bytes) { plan_reduce(schedule, items(bytes), 0); }
void allreduce(Schedule& schedule, std::uint64_t bytes) { plan_allreduce(schedule, items(bytes)); }
void scan(Schedule& schedule, std::uint64_t bytes) { plan_scan(schedule, items(bytes)); }

void gather(Schedule& schedule, std::uint64_t bytes) {
  plan_gather(schedule, bytes_at(input, bytes), Blocks::contiguous(output, bytes), 0);
}

void scatter(Schedule& schedule, std::uint64_t bytes) {
  plan_scatter(schedule, bytes_at(output, bytes), Blocks::contiguous(input, bytes), 0);
}

void allgather(Schedule& schedule, std::uint64_t bytes) {
  plan_allgather(schedule, bytes_at(input, bytes), Blocks::contiguous(output, bytes));
}

void alltoall(Schedule& schedule, std::uint64_t bytes) {
  plan_alltoall(schedule, Blocks::contiguous(input, bytes), Blocks::contiguous(output, bytes));
}

void reduce_scatter(Schedule& schedule, std::uint64_t bytes) {
  std::vector<Count> starts;
  for (Count rank = 0; rank <= schedule.communicator().size(); ++rank) starts.push_back(rank * items(bytes).count);
  plan_reduce_scatter(schedule, {input, output, starts.back()}, starts);
}

// What the known algorithms cost. Where p is no power of two, some need a step before and a step after.
Cost doubling(Shape at) { return {at.log_p() + at.is_odd(), at.log_p() + at.is_odd(), at.log_p() + at.is_odd()}; }
Cost tree_of_blocks(Shape at) { return {at.log_p(), at.log_p(), at.p() - 1}; }
Cost pairwise(Shape at) { return {at.p() - 1, at.p() - 1, at.p() - 1}; }
Cost bruck_allgather(Shape at) { return {at.log_p(), at.log_p() * (at.is_odd() ? 2 : 1), (at.p() - 1) * at.per_node}; }
Cost ring_allgather(Shape at) { return {at.ranks - 1.0, at.ranks - 1.0, at.ranks - 1.0}; }
Cost ring_twice(Shape at) { return {2 * (at.p() - 1), 2 * (at.p() - 1), 2.01}; }
Cost halving(Shape at) {
  return {at.log_p() + at.is_odd(), at.log_p() + at.is_odd(), at.is_odd() ? 2 * (at.p() + 1) : at.p() - 1};
}
Cost bruck_alltoall(Shape at) {
  return at.p() < 12 ? pairwise(at) : Cost{at.log_p(), at.log_p(), at.log_p() * at.p() / 2};
}
Cost rabenseifner(Shape at) { return {2 * at.log_p(), 2 * at.log_p(), at.is_odd() ? 3.01 : 2.01}; }
Cost rabenseifner_or_ring(Shape at) { return at.is_odd() ? ring_twice(at) : rabenseifner(at); }

struct Collective {
  const char* name;
  void (*plan)(Schedule&, std::uint64_t bytes);
  std::uint64_t bytes;
  const char* algorithm;
  Cost (*limit)(Shape);
  bool has_leaders = false;
};

constexpr Collective collectives[] = {
    {"barrier", barrier, short_bytes, "dissemination", doubling, true},
    {"bcast 8B", bcast, short_bytes, "binomial tree", doubling, true},
    {"bcast 64MiB", bcast, long_bytes, "scatter, ring", ring_twice, true},
    {"reduce 8B", reduce, short_bytes, "binomial tree", doubling, true},
    {"reduce 64MiB", reduce, long_bytes, "Rabenseifner", rabenseifner, true},
    {"allreduce 8B", allreduce, short_bytes, "recursive doubling", doubling, true},
    {"allreduce 64MiB", allreduce, long_bytes, "Rabenseifner", rabenseifner_or_ring, true},
    {"allgather 8B", allgather, short_bytes, "recursive doubling", bruck_allgather, true},
    {"allgather 64KiB", allgather, long_block_bytes, "ring", ring_allgather, true},
    {"gather 8B", gather, short_bytes, "binomial tree", tree_of_blocks},
    {"gather 64KiB", gather, long_block_bytes, "direct", pairwise},
    {"scatter 8B", scatter, short_bytes, "binomial tree", tree_of_blocks},
    {"scatter 64KiB", scatter, long_block_bytes, "direct", pairwise},
    {"alltoall 8B", alltoall, short_bytes, "Bruck", bruck_alltoall},
    {"alltoall 64KiB", alltoall, long_block_bytes, "pairwise", pairwise},
    {"reduce-scatter 64B", reduce_scatter, 64, "recursive halving", halving},
    {"reduce-scatter 64KiB", reduce_scatter, long_block_bytes, "pairwise", pairwise},
    {"scan 8B", scan, short_bytes, "recursive doubling", doubling},
};

using Steps = std::vector<Schedule::Step>;

std::vector<Steps> record(const Collective& collective, Shape shape) {
  wire::Welcome& welcome = engine.launcher->welcome;
  welcome.node_of_rank.clear();
  for (int rank = 0; rank < shape.ranks; ++rank) welcome.node_of_rank.push_back(rank / shape.per_node);
  engine.networks->directory() = Directory(welcome.world, shape.ranks);

  std::vector<Steps> records;
  for (welcome.rank = 0; welcome.rank < welcome.node_of_rank.size(); ++welcome.rank) {
    Communicator world(0, make_ref<Group>(0, shape.ranks));
    const Schedule::Pointer schedule = Schedule::make(world, Form::persistent);
    schedule->set_reduction({predefined_op(OpId::sum), predefined_type(TypeId::c_double)});
    collective.plan(*schedule, collective.bytes);
    schedule->await();
    records.push_back(schedule->steps());
  }
  return records;
}

// Takes the recorded steps of all ranks.
class Playback {
 public:
  Playback(std::vector<Steps> records, Shape shape)
      : shape_(shape), records_(std::move(records)), ranks_(shape.ranks), sent_(shape.ranks), received_(shape.ranks) {
    for (bool moved = true; std::exchange(moved, false);) {
      for (int rank = 0; rank < shape.ranks; ++rank) {
        while (ranks_[rank].next < records_[rank].size() && take_step(rank)) moved = true;
      }
    }
  }

  bool pairs_up() const {
    for (int rank = 0; rank < shape_.ranks; ++rank) {
      if (ranks_[rank].next != records_[rank].size()) return false;
    }
    return sizes_agree_ &&
           std::all_of(mail_.begin(), mail_.end(), [](const auto& pair) { return pair.second.empty(); });
  }

  Cost cost(std::uint64_t unit_bytes) const {
    Cost most;
    for (int index = 0; index < shape_.ranks; ++index) {
      most.steps = std::max(most.steps, ranks_[index].depth);
      most.messages = std::max({most.messages, sent_[index].messages, received_[index].messages});
      most.volume = std::max({most.volume, sent_[index].volume, received_[index].volume});
    }
    most.volume /= static_cast<double>(unit_bytes);
    return most;
  }

 private:
  struct Letter {
    std::uint64_t bytes;
    double depth;
  };
  struct Rank {
    std::size_t next = 0;
    double depth = 0;
    std::deque<const Schedule::Step*> receives;  // of this round
    double depth_after_round = 0;
  };

  std::deque<Letter>& mail(int from, int to) { return mail_[(from * shape_.ranks) + to]; }

  void send(int from, int to, std::uint64_t bytes) {
    const bool crosses = from / shape_.per_node != to / shape_.per_node;
    mail(from, to).push_back({bytes, ranks_[from].depth + (crosses ? 1 : 0)});
    if (!crosses) return;
    for (Cost* node : {&sent_[from / shape_.per_node], &received_[to / shape_.per_node]}) {
      node->messages += 1;
      node->volume += static_cast<double>(bytes);
    }
  }

  bool end_round(int index) {
    Rank& rank = ranks_[index];
    for (; !rank.receives.empty(); rank.receives.pop_front()) {
      std::deque<Letter>& letters = mail(rank.receives.front()->partner.rank, index);
      if (letters.empty()) return false;
      sizes_agree_ &= letters.front().bytes == rank.receives.front()->to.bytes;
      rank.depth_after_round = std::max(rank.depth_after_round, letters.front().depth);
      letters.pop_front();
    }
    rank.depth = rank.depth_after_round;
    return true;
  }

  bool take_step(int index) {
    using Kind = Schedule::Step::Kind;
    const Schedule::Step& step = records_[index][ranks_[index].next];
    if (step.kind == Kind::send) send(index, step.partner.rank, step.from.bytes);
    if (step.kind == Kind::receive) ranks_[index].receives.push_back(&step);
    if (step.kind == Kind::await && !end_round(index)) return false;
    ++ranks_[index].next;
    return true;
  }

  Shape shape_;
  std::vector<Steps> records_;
  std::vector<Rank> ranks_;
  std::vector<Cost> sent_;  // by node, in bytes
  std::vector<Cost> received_;
  std::unordered_map<int, std::deque<Letter>> mail_;
  bool sizes_agree_ = true;
};

std::string text_of(Cost cost) { return fmt::format("{} / {} / {:.4g}", cost.steps, cost.messages, cost.volume); }

int failures = 0;

Cost checked_cost(const Collective& collective, Shape shape) {
  const Playback playback(record(collective, shape), shape);
  const Cost cost = playback.cost(collective.bytes);
  const Cost limit = collective.limit(shape);
  if (!playback.pairs_up() || cost.steps > limit.steps || cost.messages > limit.messages ||
      cost.volume > limit.volume) {
    ++failures;
    const std::string complaint = playback.pairs_up() ? fmt::format("{} exceeds {}", text_of(cost), text_of(limit))
                                                      : "the messages do not pair up";
    (void)std::fprintf(stderr, "%s on %d ranks, %d a node: %s\n", collective.name, shape.ranks, shape.per_node,
                       complaint.c_str());
  }
  return cost;
}

void count_all() {
  std::puts("| Collective | Algorithm | 8 ranks | 64 ranks | 512 ranks | 8 nodes of 64 |\n|---|---|--:|--:|--:|--:|");
  for (const Collective& collective : collectives) {
    std::string line = fmt::format("| {} | {} |", collective.name, collective.algorithm);
    for (const int ranks : {8, 64, 512}) line += fmt::format(" {} |", text_of(checked_cost(collective, {ranks})));
    for (const int ranks : {13, 100}) checked_cost(collective, {ranks});
    line += fmt::format(" {} |", collective.has_leaders ? text_of(checked_cost(collective, {512, 64})) : "-");
    std::puts(line.c_str());
  }
}

}  // namespace
}  // namespace mpid

int main() {
  using namespace mpid;
  start_engine();
  create_predefined_datatypes();
  create_predefined_ops();
  input = static_cast<std::byte*>(::mmap(nullptr, 2 * long_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  output = input + long_bytes;
  count_all();
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
