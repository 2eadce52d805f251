#include "libmpi/coll/shared_setup.hpp"

#include <algorithm>

#include "libmpi/coll/data_movement.hpp"
#include "libmpi/p2p/losses.hpp"
#include "libmpi/support/engine_lock.hpp"
#include "libmpi/support/mailbox.hpp"

namespace mpid::coll {
namespace {

// The kernel limits the mappings of a process, so most of them are left to the program.
constexpr int max_mappings = 256;
constexpr int max_lasting_mappings = 32;  // those that serve others are never unmapped
constinit int lasting_mappings = 0;

struct Vote {
  bool has_mapped;
  bool may_serve_others;
};

template <class T>
std::span<T> gather_from_all(Schedule& schedule, const Team& team, T own) {
  auto* all = schedule.scratch().take_array<T>(team.size);
  all[team.self] = own;
  allgather_in(schedule, team,
               [&](MemberRange range) { return bytes_at(all + range.first, (range.last - range.first) * sizeof own); });
  return {all, static_cast<std::size_t>(team.size)};
}

}  // namespace

TeamMemory map_team_memory(Schedule& schedule, const Team& team, std::uint64_t bytes) {
  SharedFile file = team.self == 0 ? SharedFile::create() : SharedFile();
  SharedFile::Address address = file.address();
  broadcast_in(schedule, team, bytes_of(address), 0);
  if (team.self != 0) file = SharedFile::open(address);
  TeamMemory memory;
  const auto map_on_all = [&] {
    if (SharedTeam::instances < max_mappings) memory.mapping = Mapping(file, bytes);
    const std::span<Vote> votes =
        gather_from_all(schedule, team,
                        Vote{memory.mapping.start() != nullptr, !engine_lock.is_shared() && !p2p::outlives_losses() &&
                                                                    lasting_mappings < max_lasting_mappings});
    memory.may_serve_others = std::ranges::all_of(votes, &Vote::may_serve_others);
    return std::ranges::all_of(votes, &Vote::has_mapped);
  };
  if (!map_on_all()) {
    pass_by_mail(file, address, [&](MailboxName own) {
      const std::span<MailboxName> all = gather_from_all(schedule, team, own);
      return team.self == 0 ? std::vector<MailboxName>(all.begin(), all.end()) : std::vector<MailboxName>();
    });
    if (!map_on_all()) return {};
  }
  memory.may_serve_others &= schedule.communicator().descends_from_world;
  if (memory.may_serve_others) ++lasting_mappings;
  return memory;
}

}  // namespace mpid::coll
