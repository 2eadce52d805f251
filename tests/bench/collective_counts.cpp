// Counts what each collective costs on machines larger than any at hand, and prints a Markdown table.
//
// The exit status is 1 if the messages do not pair up, or a count exceeds that of the best known algorithm.
#include <cstdio>
#include <cstdlib>
#include <string>

#include "tests/bench/playback.hpp"

namespace mpid::coll {
namespace {

constexpr std::uint64_t long_block_bytes = 64 << 10;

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
  if (at.per_node > 1) return {1, at.p() - 1, (at.p() - 1) * at.per_node * at.per_node};
  return at.p() < 12 ? pairwise(at) : Cost{at.log_p(), at.log_p(), at.log_p() * at.p() / 2};
}
Cost rabenseifner(Shape at) { return {2 * at.log_p(), 2 * at.log_p(), at.is_odd() ? 3.01 : 2.01}; }
// Each of a node's leaders runs it for its own share.
Cost rabenseifner_or_ring(Shape at) {
  Cost cost = at.is_odd() ? ring_twice(at) : rabenseifner(at);
  cost.messages *= std::min(at.per_node, 16);
  return cost;
}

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
    {"alltoall 8B", alltoall, short_bytes, "Bruck; node by node", bruck_alltoall, true},
    {"alltoall 64KiB", alltoall, long_block_bytes, "pairwise", pairwise},
    {"reduce-scatter 64B", reduce_scatter, 64, "recursive halving", halving},
    {"reduce-scatter 64KiB", reduce_scatter, long_block_bytes, "pairwise", pairwise},
    {"scan 8B", scan, short_bytes, "recursive doubling", doubling},
};

std::string text_of(Cost cost) { return fmt::format("{} / {} / {:.4g}", cost.steps, cost.messages, cost.volume); }

int failures = 0;

Cost checked_cost(const Collective& collective, Shape shape) {
  const Playback playback(record([&](Schedule& schedule) { collective.plan(schedule, collective.bytes); }, shape),
                          shape);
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
}  // namespace mpid::coll

int main() {
  mpid::coll::prepare_recording();
  mpid::coll::count_all();
  return mpid::coll::failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
