#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "mpid/supervisor/common/starter_link.hpp"
#include "mpid/supervisor/lead/nodes/node_links.hpp"
#include "mpid/supervisor/lead/worlds/spawn_placement.hpp"

namespace mpid {

// The nodes on which a job may spawn. It places one spawn at a time, and has the starter add the nodes that the job
// lacks for it. If one of those fails to join, the spawn is placed again without it.
class Universe {
 public:
  struct Handlers {
    std::function<std::vector<std::uint32_t>()> count_ranks;  // on each of the job's nodes
    std::function<void(std::uint32_t node)> on_joined;
    std::function<void(Result<SpawnPlaces>)> on_placed;  // by the numbers of the job's nodes
  };

  Universe(Loop& loop, const protocol::Assignment& assignment, StarterLink& starter, NodeLinks& nodes,
           Handlers handlers);

  void place(std::uint32_t asking_node, const protocol::SpawnQuestion& question);
  void take_offers(const protocol::Offers& offers);
  void note_loss(std::uint32_t node, const Error& why);  // no spawn goes there
  void note_arrivals();                                  // no node is awaited any more
  void stop();

 private:
  using Numbers = std::map<std::string, std::uint32_t>;

  Numbers number_nodes() const;
  void try_to_place();
  Result<void> add_nodes(const std::vector<SpawnHost>& hosts, const std::map<std::uint32_t, std::uint32_t>& ranks);
  void conclude(Result<SpawnPlaces> places);

  const protocol::Assignment& assignment_;
  StarterLink& starter_;
  NodeLinks& nodes_;
  Handlers handlers_;
  std::optional<protocol::SpawnQuestion> question_;
  std::uint32_t asking_node_ = 0;
  std::vector<protocol::Offer> offers_;
  std::vector<std::uint32_t> joining_;
  std::map<std::string, std::string> obstacles_;  // by node
  Timer offers_deadline_;
  Timer next_try_;
};

}  // namespace mpid
