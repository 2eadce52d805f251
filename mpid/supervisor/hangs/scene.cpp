#include "mpid/supervisor/hangs/scene.hpp"

#include "mpid/base/wire_codec.hpp"

namespace mpid {

void Scene::add(const std::string& node, protocol::Sighting sighting) {
  SeenRank& seen = ranks[mpid::key_of(sighting.rank())];
  Result<wire::Snapshot> snapshot = wire::decode_fields<wire::Snapshot>(sighting.snapshot());
  if (snapshot && !snapshot->waits.empty() && sighting.in_mpi()) {
    world_numbers[snapshot->world] = sighting.rank().world();
    seen.snapshot = std::move(*snapshot);
  }
  sighting.clear_snapshot();
  seen.node = node;
  seen.sighting = std::move(sighting);
}

std::optional<RankKey> Scene::key_of(const wire::Process& process) const {
  const auto number = world_numbers.find(process.world);
  if (number == world_numbers.end() || process.rank >= wire::Process::unknown) return std::nullopt;
  return RankKey{number->second, process.rank};
}

const SeenRank* Scene::find(const wire::Process& process) const {
  const std::optional<RankKey> key = key_of(process);
  const auto found = key ? ranks.find(*key) : ranks.end();
  return found == ranks.end() ? nullptr : &found->second;
}

}  // namespace mpid
