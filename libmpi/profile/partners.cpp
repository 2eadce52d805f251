#include "libmpi/profile/partners.hpp"

#include "libmpi/p2p/processes.hpp"

namespace mpid::profile {

using watch::own_recording;

recording::Process name_of(transport::ProcessIndex process) {
  const transport::ProcessId id = p2p::id_of(process);
  return {id.world, id.rank};
}

void Partners::add_wait(watch::SiteIndex site, transport::ProcessIndex partner, std::uint64_t ns) {
  const std::uint64_t key = std::uint64_t{site} << 32 | partner;
  auto found = waits_.find(key);
  if (found == waits_.end()) {
    auto& [size, rows] = own_recording->waits;
    if (size == max_waits_) return;
    rows[size] = {site, name_of(partner), 0};
    found = waits_.emplace(key, &rows[size++]).first;
  }
  found->second->ns += ns;
}

void Partners::add_traffic(transport::ProcessIndex partner, std::uint64_t bytes) {
  if (partner >= traffic_.size()) traffic_.resize(partner + 1);
  recording::Traffic*& traffic = traffic_[partner];
  if (traffic == nullptr) {
    auto& [size, rows] = own_recording->traffic;
    if (size == max_traffic_) return;
    rows[size].partner = name_of(partner);
    traffic = &rows[size++];
  }
  traffic->bytes += bytes;
  // A pair may move to a faster transport after its first messages.
  if (std::has_single_bit(++traffic->messages))
    traffic->transport = static_cast<std::uint32_t>(p2p::transport_to(partner));
}

// A call's hash picks one of the site's rows, and the lowest hash keeps it.
void Partners::sample_arrival(const comm::Communicator& communicator, std::uint64_t number, watch::SiteIndex site,
                              std::int64_t at_ns, std::int64_t took_ns) {
  if (site >= samples_.size()) samples_.resize(site + 1);
  if (samples_[site] == nullptr) {
    auto& [size, rows] = own_recording->arrivals;
    if (size + samples_of_site_ > rows.size()) return;
    samples_[site] = &rows[std::exchange(size, size + samples_of_site_)];
  }
  const std::uint64_t call = comm::mix(communicator.context(comm::Purpose::collective), number) | 1;
  recording::Arrival& row = samples_[site][(call >> 8) & (samples_of_site_ - 1)];
  if (row.call != 0 && row.call < call) return;
  const int members = communicator.size() + (communicator.is_inter() ? communicator.peer_count() : 0);
  row = {call, site, static_cast<std::uint32_t>(members), at_ns, took_ns};
}

}  // namespace mpid::profile
