// From what a job asks for to the node of each rank. mpid and mpictl both go through this.
#pragma once

#include <cstdint>
#include <vector>

#include "mpid/config/hosts.hpp"
#include "mpid/placement/nodes.hpp"
#include "mpid/protocol/daemon.pb.h"
#include "mpid/protocol/supervision.pb.h"

namespace mpid {

using Hosts = google::protobuf::RepeatedPtrField<protocol::Host>;

std::vector<HostEntry> entries_of(const Hosts& hosts);
Hosts hosts_of(const std::vector<HostEntry>& entries);

// Those that the resolver knows, by their nodes' own names.
Hosts known_hosts(const Hosts& hosts, const HostResolver& resolver);

// Gives a request's hosts their nodes' own names, and takes out the excluded ones, which must have theirs already.
// Its `hosts` then has each named node once, or none if the job may also use others.
Result<void> resolve_request(protocol::Submit& submit, const HostResolver& resolver);

// Those of `offers` that a resolved request names, with the slots that it gives them. If it names none: all that it
// does not exclude.
std::vector<NodeOffer> offers_named_in(const protocol::Submit& submit, const std::vector<NodeOffer>& offers);

struct Layout {
  std::vector<protocol::JobNode> nodes;  // those with ranks, in the order of the offers
  protocol::Assignment assignment;       // only `node_of_rank` and the universe
  std::uint32_t cores_per_rank = 0;      // these two are what each node needs to know
  protocol::Pinning pinning;
};

// If hosts are named, the offers are the job's universe. Otherwise that is open.
Result<Layout> lay_out(const protocol::Submit& submit, const std::vector<NodeOffer>& offers, bool hosts_named);

}  // namespace mpid
