// Counts what collectives cost on nodes of 128 cores in two sockets, and prints a Markdown table.
//
// The exit status is 1 if the messages do not pair up, or a count exceeds its limit.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <set>

#include "libmpi/coll/shared_tree.hpp"
#include "tests/bench/playback.hpp"

namespace mpid::coll {
namespace {

constexpr int per_node = 128;
constexpr int per_socket = per_node / 2;

using Plan = FunctionRef<void(Schedule&)>;
using Visit = FunctionRef<void(int from, int to, double bytes)>;

int failures = 0;

void for_each_message(Plan plan, int nodes, Visit visit) {
  const Shape shape{nodes * per_node, per_node};
  std::vector<Steps> records = record(plan, shape);
  for (int from = 0; from < shape.ranks; ++from) {
    for (const Schedule::Step& step : records[from]) {
      if (step.kind == Schedule::Step::Kind::send) visit(from, step.partner.rank, static_cast<double>(step.from.bytes));
    }
  }
  if (Playback(std::move(records), shape).pairs_up()) return;
  ++failures;
  (void)std::fputs("the messages do not pair up\n", stderr);
}

bool share_node(int one, int other) { return one / per_node == other / per_node; }

template <class Key>
double largest(const std::map<Key, double>& counts) {
  double most = 0;
  for (const auto& [key, count] : counts) most = std::max(most, count);
  return most;
}

// A member's slots and its doorbell are used only by those whom it meets.
double users_of_a_line_in_meetings(int /*nodes*/) {
  std::size_t most = 0;
  for (int member = 0; member < per_node; ++member) {
    std::set<int> users;
    for (const Meeting& meeting : meetings_of(member, per_node))
      users.insert(meeting.members.begin(), meeting.members.end());
    most = std::max(most, users.size());
  }
  return static_cast<double>(most);
}

// A rank's inbox is used by its owner, and by all on its node that send to it.
double users_of_an_inbox(int nodes) {
  std::map<int, double> users;
  std::set<std::pair<int, int>> pairs;
  const auto count = [&](int from, int to, double /*bytes*/) {
    if (share_node(from, to) && pairs.emplace(from, to).second) ++users[to];
  };
  for_each_message([](Schedule& schedule) { plan_barrier(schedule); }, nodes, count);
  const double in_barrier = largest(std::exchange(users, {}));
  pairs.clear();
  for_each_message([](Schedule& schedule) { plan_allreduce(schedule, items(short_bytes)); }, nodes, count);
  return 1 + std::max(in_barrier, largest(users));
}

double between_sockets(Plan plan, int nodes) {
  std::map<int, double> bytes_on_node;
  for_each_message(plan, nodes, [&](int from, int to, double bytes) {
    if (share_node(from, to) && from / per_socket != to / per_socket) bytes_on_node[from / per_node] += bytes;
  });
  return largest(bytes_on_node) / long_bytes;
}

void long_allreduce(Schedule& schedule) { plan_allreduce(schedule, items(long_bytes)); }

double broadcast_between_sockets(int nodes) {
  const auto from = [&](int root) {
    return between_sockets([&](Schedule& schedule) { plan_broadcast(schedule, bytes_at(output, long_bytes), root); },
                           nodes);
  };
  return std::max(from(0), from(per_socket + 21));
}

double allreduce_between_sockets(int nodes) { return between_sockets(&long_allreduce, nodes); }

double messages_between_two_nodes(int nodes) {
  std::map<std::pair<int, int>, double> messages;
  const auto alltoall = [](Schedule& schedule) {
    plan_alltoall(schedule, Blocks::contiguous(input, short_bytes), Blocks::contiguous(output, short_bytes));
  };
  for_each_message(alltoall, nodes, [&](int from, int to, double /*bytes*/) {
    if (!share_node(from, to)) ++messages[{from / per_node, to / per_node}];
  });
  return largest(messages);
}

double share_of_busiest_rank(int nodes) {
  std::map<int, double> of_rank;
  std::map<int, double> of_node;
  for_each_message(&long_allreduce, nodes, [&](int from, int to, double bytes) {
    if (share_node(from, to)) return;
    for (const int rank : {from, to}) {
      of_rank[rank] += bytes;
      of_node[rank / per_node] += bytes;
    }
  });
  for (auto& [rank, bytes] : of_rank) bytes /= of_node[rank / per_node];
  return largest(of_rank);
}

struct Row {
  const char* name;
  double (*count)(int nodes);
  double limit;
};

constexpr Row rows[] = {
    {"ranks that use one cache line in a barrier or short allreduce", users_of_a_line_in_meetings, 16},
    {"the same in their non-blocking forms", users_of_an_inbox, 16},
    {"bytes between the sockets in a long broadcast, as a multiple of the data", broadcast_between_sockets, 2},
    {"the same in a long allreduce", allreduce_between_sockets, 2},
    {"messages from one node to another in an all-to-all of 8 B blocks", messages_between_two_nodes, 8},
    {"one rank's share of its node's network bytes in a long allreduce", share_of_busiest_rank, 0.25},
};

void count_all() {
  std::puts("| What | 1 node | 64 nodes | At most |\n|---|--:|--:|--:|");
  for (const Row& row : rows) {
    const double on_one = row.count(1);
    const double on_many = row.count(64);
    if (on_one > row.limit || on_many > row.limit || on_many == 0) ++failures;
    std::puts(fmt::format("| {} | {:.3g} | {:.3g} | {} |", row.name, on_one, on_many, row.limit).c_str());
  }
}

}  // namespace
}  // namespace mpid::coll

int main() {
  mpid::coll::prepare_recording();
  mpid::coll::count_all();
  return mpid::coll::failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
