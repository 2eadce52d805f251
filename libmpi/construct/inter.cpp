// How two groups connect. Each leader broadcasts what it receives to its own group.
//
//   leader <-> leader   GroupDescription   a fresh context, and the members' ranks if they are of one world
//   leader <-> leader   endpoints          of all members; only if the two groups are not of the same single world
#include "libmpi/construct/inter.hpp"

#include <algorithm>
#include <cstring>

#include "libmpi/coll/collectives.hpp"
#include "libmpi/comm/context.hpp"
#include "libmpi/comm/failures.hpp"
#include "libmpi/p2p/losses.hpp"
#include "libmpi/p2p/processes.hpp"
#include "mpid/base/wire_codec.hpp"

namespace mpid::construct {
namespace {

struct GroupDescription {
  p2p::Context context = 0;
  std::uint64_t world = 0;
  std::vector<transport::ProcessIndex> ranks;  // empty if the members are of several worlds

  void fields(auto& visit) { visit(context, world, ranks); }
};

[[noreturn]] void fail_for_damaged_message() {
  fail(ErrorCode::other, "the other group's leader sent a damaged message");
}

Ref<comm::Group> group_from_endpoints(comm::Communicator& local, int leader, Exchange exchange) {
  const transport::EndpointAddress own = p2p::own_endpoint();
  std::string ours(local.rank() == leader ? local.size() * sizeof own : 0, '\0');
  coll::gather(local, bytes_of(own), ours.data(), leader);
  const std::string theirs = run_on_leader(local, leader, [&] { return exchange(ours); });
  if (theirs.empty()) fail(ErrorCode::proc_failed, "a process of the other group is lost");
  if (theirs.size() % sizeof(transport::EndpointAddress) != 0) fail_for_damaged_message();

  std::vector<transport::ProcessIndex> members;
  for (std::size_t offset = 0; offset < theirs.size(); offset += sizeof(transport::EndpointAddress)) {
    transport::EndpointAddress endpoint;
    std::memcpy(&endpoint, &theirs[offset], sizeof endpoint);
    members.push_back(endpoint.id.world == own.id.world ? static_cast<transport::ProcessIndex>(endpoint.id.rank)
                                                        : p2p::learn_process(endpoint));
  }
  return comm::make_group(std::move(members));
}

void swap_bytes(transport::ProcessIndex other, const p2p::Envelope& out, const p2p::Envelope& in, const Buffer& ours,
                const Buffer& theirs) {
  p2p::Send send;
  send.send(ours, other, out);
  p2p::Receive receive;
  receive.receive(theirs, in);
  p2p::wait_until([&] { return receive.done() || p2p::is_lost(other); },
                  [&](p2p::Needs& needs) { receive.explain(needs); });
  receive.give_up(ErrorCode::proc_failed);
  receive.wait();
  send.wait();
  receive.throw_if_failed();
}

std::string exchange_messages(transport::ProcessIndex other, const p2p::Envelope& out, const p2p::Envelope& in,
                              const std::string& ours) {
  const std::uint64_t our_bytes = ours.size();
  std::uint64_t their_bytes = 0;
  swap_bytes(other, out, in, bytes_of(our_bytes), bytes_of(their_bytes));
  std::string theirs(their_bytes, '\0');
  swap_bytes(other, out, in, bytes_at(ours.data(), our_bytes), bytes_at(theirs.data(), their_bytes));
  return theirs;
}

}  // namespace

std::string run_on_leader(comm::Communicator& local, int leader, FunctionRef<std::string()> work) {
  struct {
    std::int64_t code = 0;
    std::uint64_t bytes = 0;
  } outcome;
  std::string text;
  if (local.rank() == leader) {
    try {
      text = work();
    } catch (const MpiError& error) {
      outcome.code = static_cast<std::int64_t>(error.code);
      text = error.cause;
    }
    outcome.bytes = text.size();
  }
  coll::broadcast(local, bytes_of(outcome), leader);
  text.resize(outcome.bytes);
  if (!text.empty()) coll::broadcast(local, bytes_at(text.data(), text.size()), leader);
  if (outcome.code != 0) throw MpiError{static_cast<ErrorCode>(outcome.code), text};
  return text;
}

Ref<comm::Communicator> connect_groups(comm::Communicator& local, int leader, Exchange exchange) {
  GroupDescription ours{.context = local.next_context(), .world = p2p::welcome().world};
  if (!local.spans_worlds()) ours.ranks = local.group().members();
  const auto is_of_our_world = [&](const GroupDescription& other) {
    return !ours.ranks.empty() && !other.ranks.empty() && ours.world == other.world;
  };
  bool owes_endpoints = false;
  const auto introduce = [&] {
    std::string answer = exchange(wire::encode_fields(ours));
    const Result<GroupDescription> other = wire::decode_fields<GroupDescription>(answer);
    owes_endpoints = other && !is_of_our_world(*other);
    return answer;
  };
  const auto exchange_endpoints = [&](const std::string& endpoints) {
    owes_endpoints = false;
    return exchange(endpoints);
  };

  Result<GroupDescription> theirs = GroupDescription{};
  Ref<comm::Group> remote;
  bool one_world = false;
  try {
    theirs = wire::decode_fields<GroupDescription>(run_on_leader(local, leader, introduce));
    if (!theirs) fail_for_damaged_message();
    one_world = is_of_our_world(*theirs);
    remote = one_world ? comm::make_group(std::move(theirs->ranks))
                       : group_from_endpoints(local, leader, exchange_endpoints);
  } catch (const MpiError&) {
    if (owes_endpoints) exchange({});  // or the other leader would wait for them
    throw;
  }
  if (comm::group_intersection(local.group(), *remote)->size() > 0) fail(ErrorCode::comm, "the two groups overlap");

  const p2p::Context context =
      comm::mix(std::min(ours.context, theirs->context), std::max(ours.context, theirs->context));
  Ref<comm::Communicator> inter = make_ref<comm::Communicator>(context, local.group(), remote);
  inter->error_handler = local.error_handler;
  // The barrier opens a link between the worlds, through which each notices if the other dies.
  try {
    if (!one_world) coll::barrier(*inter);
  } catch (const MpiError&) {
    comm::revoke(*inter);  // some may have passed
    throw;
  }
  return inter;
}

std::string exchange_over(comm::Communicator& peer, int remote_leader, int tag, const std::string& ours) {
  const p2p::Context context = peer.context(comm::Purpose::construction);
  return exchange_messages(peer.peer(remote_leader), {context, peer.rank(), tag}, {context, remote_leader, tag}, ours);
}

std::string exchange_with(transport::ProcessIndex remote_leader, std::string_view tag, const std::string& ours) {
  const auto from = [tag](transport::ProcessIndex sender) {
    return p2p::Envelope{comm::mix_process(comm::mix_text(0, tag), sender) |
                         static_cast<p2p::Context>(comm::Purpose::construction)};
  };
  return exchange_messages(remote_leader, from(p2p::own_process()), from(remote_leader), ours);
}

}  // namespace mpid::construct
